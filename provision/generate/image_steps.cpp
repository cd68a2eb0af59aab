#include "generate/image_steps.hpp"

#include <fmt/core.h>

#include <utility>

#include "formats/quote.hpp"
#include "formats/template.hpp"
#include "generate/shell_steps.hpp"
#include "generate/values.hpp"

namespace cudaplan {
namespace {

constexpr size_t dockerfile_width = 160;
constexpr const char* step_script_name = "step.sh";

/// Breaks a long instruction between its words.
std::string continued(const Strings& words) {
  std::string text;
  size_t line_start = 0;
  for (const std::string& word : words) {
    if (!text.empty() && text.size() - line_start + word.size() >= dockerfile_width) {
      text += " \\\n";
      line_start = text.size();
      text += "   ";
    }
    if (!text.empty()) {
      text += ' ';
    }
    text += word;
  }
  return text;
}

class ImageStepWriter {
 public:
  ImageStepWriter(const Plan& plan, const GenerateOptions& options, std::string whole_project)
      : plan_(plan),
        folder_(options.image_files),
        git_versions_(options.git_versions),
        whole_project_(std::move(whole_project)) {}

  ImageSteps run() {
    pending_.push_back({step_script_name,
                        render_template("dockerfile/step.sh.mustache", Node::map({{"root", image_root}}))});
    place_pending_files();
    result_.step_script = take_text();
    std::vector<InstallStep> last;
    for (const InstallStep& step : plan_.steps) {
      const auto* packages = std::get_if<InstallPackages>(&step);
      if (const auto* file = std::get_if<WriteFile>(&step)) {
        pending_.push_back(*file);
      } else if (packages != nullptr && packages->is_own_package) {
        last.push_back(step);
      } else if (std::holds_alternative<SupplyNeeds>(step)) {
        continue;  // The template installs the distribution's packages.
      } else if (std::holds_alternative<Activate>(step)) {
        result_.stack_steps = take_text();
      } else if (std::holds_alternative<InstallToolchain>(step) || is_source_build(step)) {
        add_to_build_stage(step);
      } else {
        add(step);
      }
    }
    result_.project_steps = take_text();
    for (const InstallStep& step : last) {
      add(step);
    }
    result_.own_package_steps = take_text();
    if (!folder_.empty()) {  // Git on Windows would give step.sh line ends that bash cannot read.
      result_.files.push_back({std::string(image_files_folder) + "/.gitattributes", "* text eol=lf\n"});
      // A project's own rules often ignore *.txt.
      result_.files.push_back({std::string(image_files_folder) + "/.gitignore", "!*\n"});
    }
    return std::move(result_);
  }

 private:
  std::string take_text() { return join(std::exchange(lines_, {}), "\n"); }

  void start_stage(const std::string& comment, const std::string& instruction) {
    append(lines_, {"", comment, instruction});
    arguments_.clear();  // Podman's stages inherit none.
    declare_arguments(git_versions_);
  }

  void add_to_build_stage(const InstallStep& step) {
    if (!std::exchange(is_building_, true)) {
      shared_files_ = all_where(pending_, [](const WriteFile& file) {
        return file.is_list && file.name != toolchain_list && file.name != build_settings_name;
      });
      start_stage("# Only the wheels of this stage go into the image.", "FROM stack AS build");
    }
    add(step);
    if (is_source_build(step)) {
      is_building_ = false;
      result_.has_copied_project = false;
      start_stage("# The image itself.", "FROM stack");
      pending_ = shared_files_;
    }
  }

  void place_pending_files() {
    Strings sources;
    for (const WriteFile& file : std::exchange(pending_, {})) {
      if (folder_.empty()) {
        const Strings text = texts_of(split(trim(file.text), '\n'), shell_word);
        lines_.push_back(fmt::format("RUN mkdir -p {0} && printf '%s\\n' \\\n    {1} \\\n    >{0}/{2}",
                                     image_root, join(text, " \\\n    "), file.name));
      } else {
        sources.push_back(folder_ + "/" + file.name);
        const std::string name = std::string(image_files_folder) + "/" + file.name;
        if (!has(texts_of(result_.files, &GeneratedFile::name), name)) {
          result_.files.push_back({.name = name, .text = file.text, .is_essential = true});
        }
      }
    }
    if (!sources.empty()) {
      sources.insert(sources.begin(), "COPY");
      sources.push_back(std::string(image_root) + "/");
      lines_.push_back(continued(sources));
    }
  }

  void copy_from_project(const InstallPackages& step) {
    if (step.reads_folders) {
      lines_.emplace_back(
          "# The requirements name a local path, so the project is copied before they are installed.");
      lines_.push_back(fmt::format("COPY --chown=app:app {} .", whole_project_));
      result_.has_copied_project = true;
    } else if (!step.project_lists.empty()) {
      for (const std::string& file : enclosed_files(plan_.project, "a Dockerfile")) {
        const bool is_plain = made_of(file, "._-/") && !file.starts_with('-');
        lines_.push_back("COPY --chown=app:app " +
                         (is_plain ? join({file, file}, " ") : json_list({file, file})));
      }
    }
  }

  void declare_arguments(const Strings& names) {
    for (const std::string& name : names) {
      if (!has(arguments_, name)) {
        arguments_.push_back(name);
        lines_.push_back("ARG " + name);
      }
    }
  }

  void add(const InstallStep& step) {
    const std::vector<ShellCall> calls = shell_calls(step);
    if (const std::string text = describe(step); !text.empty() && !calls.empty()) {
      append(lines_, {"", "# " + printable(text) + "."});
    }
    place_pending_files();
    const auto* packages = std::get_if<InstallPackages>(&step);
    if (packages != nullptr && packages->reads_project() && !packages->is_own_package) {
      copy_from_project(*packages);
    }
    for (const ShellCall& call : calls) {
      declare_arguments(call.mirrors);
      Strings command{run_step_script};
      append(command, call.words);
      if (call.mirrors.empty()) {
        command.insert(command.begin(), "RUN");
        lines_.push_back(continued(command));
        continue;
      }
      Strings mounts{run_with_cache, netrc_mount};
      if (packages != nullptr) {
        declare_arguments({"PIP_TRUSTED_HOST"});
        if (packages->compiles()) {
          declare_arguments({"MAX_JOBS"});
        }
        if (packages->takes_built) {
          mounts.push_back(fmt::format("--mount=type=bind,from=build,source={0}/{1},target={0}/{1}",
                                       image_root, built_folder));
        }
        Strings secrets = call.mirrors;
        append(secrets, packages->secrets);
        for (const std::string& name : secrets) {
          add_unique(mounts, "--mount=type=secret,id=" + name);
        }
      }
      lines_.push_back(join(mounts, " ") + " \\\n    " + continued(command));
    }
  }

  const Plan& plan_;
  std::string folder_;
  Strings git_versions_;
  std::string whole_project_;
  ImageSteps result_;
  std::vector<WriteFile> shared_files_;  // The build stage reads them, and so do the steps after it.
  bool is_building_ = false;             // In the build stage.
  Strings lines_;
  Strings arguments_;
  std::vector<WriteFile> pending_;  // Placed just before the step that needs them.
};

}  // namespace

Strings image_file_names(const Plan& plan) {
  Strings names = texts_of(plan.all<WriteFile>(), &WriteFile::name);
  names.insert(names.begin(), step_script_name);
  return names;
}

ImageSteps image_steps(const Plan& plan, const GenerateOptions& options, const std::string& whole_project) {
  return ImageStepWriter(plan, options, whole_project).run();
}

}  // namespace cudaplan
