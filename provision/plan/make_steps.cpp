#include "plan/make_steps.hpp"

#include <fmt/core.h>

#include "formats/pattern.hpp"
#include "plan/build_steps.hpp"
#include "plan/check_script.hpp"
#include "plan/indexes.hpp"
#include "plan/installer_text.hpp"
#include "plan/makers_wheels.hpp"
#include "plan/needs.hpp"
#include "profile/variables.hpp"
#include "util/resources.hpp"

namespace cudaplan {
namespace {

using Mode = InstallPackages::Mode;

/// A release's wheels, and those of its companions, may be uploaded over several days.
constexpr int upload_days = 7;
constexpr size_t most_packages_named = 6;

std::string project_summary(const Strings& packages) {
  if (packages.size() > most_packages_named) {
    return "the project's packages";
  }
  return fmt::format("the project's packages ({})", join(packages, " "));
}

WriteFile list_file(const std::string& name, const std::string& comment, const Strings& lines) {
  std::string text = "# " + comment + "\n";
  for (const std::string& line : lines) {
    text += line + "\n";
  }
  return {.name = name, .text = text, .is_list = true};
}

WriteFile script_file(const std::string& name, const std::string& source) {
  return {name, std::string(resource("templates/stack/" + source))};
}

class StepMaker {
 public:
  StepMaker(const Catalog& catalog, const Plan& plan)
      : catalog_(catalog),
        plan_(plan),
        stack_(plan.stack),
        uses_pip_(stack_.python < Version::of(catalog.tool("uv-python", {}).value)),
        has_builds_(!source_builds(stack_).empty()) {}

  std::vector<InstallStep> run() {
    add_cuda();
    add_environment();
    add_needs();
    add_installer();
    if (stack_.pins) {
      add_locked_packages();
    } else {
      add_open_packages();
    }
    add_compat_loader();
    add_own_package();
    steps_.emplace_back(script_file(protect_script, protect_script));
    steps_.emplace_back(WriteFile{check_script_name, "#!/usr/bin/env python\n" + standalone_check(plan_)});
    steps_.emplace_back(ProtectPackages{framework_names()});
    steps_.emplace_back(CheckStack{stack_.has_trait(Trait::LinksDriver), has_project_check(plan_.project)});
    return std::move(steps_);
  }

 private:
  [[nodiscard]] Strings framework_names() const {
    return texts_of(stack_.frameworks, [](const LockedFramework& one) { return name_in(one.package); });
  }

  void add_cuda() {
    InstallCuda step{.toolkit = plan_.toolkit, .static_libraries = stack_.nvcc.has_value()};
    if (step.toolkit) {
      step.installer_library = catalog_.installer_library(step.toolkit->version);
    }
    if (plan_.cudnn_archive) {
      step.cudnn = stack_.cudnn;
    }
    if (step.toolkit || step.cudnn) {
      steps_.emplace_back(step);
    }
  }

  void add_environment() {
    CreateEnvironment step{join(plan_.conda, " "), stack_.pins.has_value(), stack_.conda_channel,
                           stack_.micromamba, plan_.project.channels};
    if (step.is_pinned) {
      step.summary = "the lock's " + counted(plan_.conda.size(), "conda package");
    }
    steps_.emplace_back(list_file(conda_list, "Python, and the other conda packages.", plan_.conda));
    steps_.emplace_back(step);
  }

  void add_needs() {
    if (std::vector<Need> needs = needs_of_host(plan_); !needs.empty()) {
      steps_.emplace_back(SupplyNeeds{std::move(needs), catalog_.tool("patchelf", {}).value});
    }
  }

  void add_installer() {
    const std::string uv = catalog_.tool("uv-wheel", stack_.platform).value;
    steps_.emplace_back(WriteFile{installer_script, installer_text(uv)});
  }

  /// A step that installs one list of ours.
  InstallPackages with_list(const WriteFile& list, Mode mode, const std::string& summary) {
    steps_.emplace_back(list);
    return {.summary = summary,
            .mode = mode,
            .lists = {list.name},
            .extra_indexes = plan_.indexes,
            .secrets = variables_in(list.text),
            .uses_pip = uses_pip_};
  }

  void add_constraints() {
    steps_.emplace_back(list_file("constraints.txt",
                                  "These bind every later install, so that nothing replaces the framework.",
                                  plan_.constraints));
    steps_.emplace_back(list_file("build-constraints.txt",
                                  "The same for isolated builds. What is built with NumPy 2 runs with 1 too.",
                                  build_constraints()));
  }

  /// The framework's bound on a tool is for the environment. It gives way where a build needs another.
  [[nodiscard]] Strings build_constraints() const {
    const Strings tools = stack_.pins.value_or(Pins()).build_tools;
    const Strings replaced = texts_of(tools, name_in);
    Strings lines = all_where(plan_.constraints, [&](const std::string& line) {
      return name_in(line) != "numpy" && !has(replaced, name_in(line));
    });
    append(lines, tools);
    // On a Python that only pip serves, an editable install needs no such release.
    if (uses_pip_ || !builds_folders(plan_.project)) {
      return lines;
    }
    const Requirement editable = Requirement::of(catalog_.tool("editable-setuptools", {}).value);
    const auto contradicts = [&](const std::string& line) {
      const auto bound = Requirement::parse(line);
      return bound && bound->name == editable.name && bound->versions &&
             !bound->versions->overlaps(editable.versions.value());
    };
    // No floor takes its place, since pip holds the environment's own packages to these lines too.
    std::erase_if(lines, contradicts);
    return lines;
  }

  /// The project's day, unless a framework had to be a later release.
  [[nodiscard]] std::optional<Date> frameworks_day() const {
    std::optional<Date> day = plan_.project.as_of;
    if (!day) {
      return day;
    }
    for (const LockedFramework& framework : stack_.frameworks) {
      day = std::max(*day, catalog_.released(framework.name, framework.version).plus_days(upload_days));
    }
    return day;
  }

  [[nodiscard]] std::string site_packages() const {
    return fmt::format("env/lib/python{}/site-packages", stack_.python.series().text());
  }

  void add_compat_loader() {
    if (!stack_.host_requirements.compat) {
      return;
    }
    const std::string module = "_cudaplan_compat";
    const Version& enough = catalog_.first_branch(stack_.host_requirements.cuda).branch;
    const std::string gpus = join(words(catalog_.tool("data-centre-gpus", {}).value), "|");
    steps_.emplace_back(WriteFile{module + ".py", compat_module_text(enough, gpus)});
    steps_.emplace_back(AddStartupModule{module, site_packages()});
  }

  void add_own_package() {
    if (plan_.project.own_package.empty()) {
      return;
    }
    steps_.emplace_back(InstallPackages{.summary = "the project's own package",
                                        .mode = Mode::NoDeps,
                                        .project_paths = {own_package_argument(plan_.project)},
                                        .takes_built = has_builds_,
                                        .uses_pip = uses_pip_,
                                        .reads_folders = true,
                                        .is_own_package = true});
  }

  /// These come before the framework, since no index has what it then asks for.
  void add_linked_parts() {
    for (const MakersWheel& wheel : makers_wheels(plan_.project, stack_)) {
      if (wheel.is_part) {
        append(steps_, wheel_steps(wheel, uses_pip_));
      }
    }
  }

  /// Gives the lines that keep a later solve from building one of them in its place.
  Strings add_makers_wheels() {
    Strings guards;
    for (const MakersWheel& wheel : makers_wheels(plan_.project, stack_)) {
      if (wheel.is_part) {
        continue;
      }
      append(steps_, wheel_steps(wheel, uses_pip_));
      guards.push_back("--only-binary " + wheel.name);
    }
    return guards;
  }

  void add_open_packages() {
    add_constraints();
    add_linked_parts();
    if (!plan_.index_only.empty()) {
      InstallPackages step = with_list(
          list_file("own-index.txt", "PyPI has other wheels of these names and versions.", plan_.index_only),
          Mode::NoDeps, join(plan_.index_only, " ") + " from its own index");
      step.only_index = plan_.indexes.at(0);
      step.extra_indexes.clear();
      steps_.emplace_back(step);
    }
    const WriteFile framework =
        list_file("framework.txt", "The framework, and what goes with it.", plan_.wheels);
    InstallPackages first = with_list(framework, Mode::Solve, join(plan_.wheels, " "));
    first.published_by = frameworks_day();
    steps_.emplace_back(first);
    add_links_and_activation();
    const Strings guards = add_makers_wheels();
    const Project& project = plan_.project;
    Strings named = project.requirements;
    append(named, project.pip);
    append(named, project.paths);
    InstallPackages step{.summary = project_summary(named),
                         .lists = {framework.name},  // Named again, so that its own requirements still hold.
                         .extra_indexes = plan_.indexes,
                         .uses_pip = uses_pip_};
    if (!project.pip.empty()) {
      steps_.emplace_back(list_file("project.txt", "The profile's packages.pip.", project.pip));
      step.lists.insert(step.lists.begin(), "project.txt");
    }
    if (!guards.empty()) {
      steps_.emplace_back(
          list_file("wheels-only.txt", "These are installed already, and never built.", guards));
      step.lists.emplace_back("wheels-only.txt");
    }
    step.project_lists = project.requirements;
    step.secrets = project.variables;
    step.project_paths = project.paths;
    step.reads_folders = project.installs_itself || !project.paths.empty();
    step.published_by = project.as_of;
    append(steps_, build_steps(catalog_, plan_, step));
    step.takes_built = has_builds_;
    if (!named.empty()) {
      steps_.emplace_back(step);
    }
  }

  /// With the options that say where the lock's files are.
  WriteFile locked_list(const std::string& name, const std::string& comment, const Strings& packages) const {
    Strings lines = stack_.pins.value().pip_options;
    append(lines, packages);
    return list_file(name, comment, lines);
  }

  [[nodiscard]] bool is_built(const std::string& name) const {
    return std::ranges::any_of(stack_.pins.value().python, [&](const PinnedPackage& package) {
      return package.is_built && package.name == name;
    });
  }

  void add_hashed(const std::string& name, const std::string& what, const Strings& packages) {
    if (packages.empty()) {
      return;
    }
    InstallPackages step =
        with_list(locked_list(name, fmt::format("The lock's packages for {}.", what), packages), Mode::Hashed,
                  fmt::format("{} for {}", counted(packages.size(), "package"), what));
    step.only_wheels =
        std::ranges::none_of(packages, [&](const std::string& line) { return is_built(name_in(line)); });
    steps_.emplace_back(step);
  }

  /// In three parts, from the one that seldom changes to the one that often does.
  void add_locked_packages() {
    Strings framework;     // Large, and the same for every project on this stack.
    Strings dependencies;  // Slow to compile to bytecode, and a project may bound their versions.
    Strings others;
    Strings unhashed = plan_.unhashed;
    Strings built;
    for (const LockedExtension& extension : source_builds(stack_)) {
      if (const PinnedPackage* pin = pin_of(stack_, extension); pin != nullptr && !pin->hashes.empty()) {
        built.push_back(pin->name);  // The build checks the hash of its source.
        unhashed.push_back(pin->requirement);
      }
    }
    for (const std::string& line : plan_.locked) {
      const std::string name = name_in(line);
      if (line.starts_with('-') || has(built, name)) {
        continue;
      }
      // A framework that has only an sdist must wait for the constraints on its build.
      if ((has(framework_names(), name) && !is_built(name)) || catalog_.lists("framework-wheels", name)) {
        framework.push_back(line);
      } else if (catalog_.lists("dependency-wheels", name)) {
        dependencies.push_back(line);
      } else {
        others.push_back(line);
      }
    }
    add_linked_parts();
    add_hashed("framework.txt", "the framework", framework);
    add_links_and_activation();
    add_constraints();
    add_hashed("dependencies.txt", "the large dependencies", dependencies);
    add_makers_wheels();
    add_hashed("project.txt", "the project", others);
    if (!unhashed.empty() || has_builds_) {
      add_unhashed(unhashed);
    }
  }

  void add_unhashed(const Strings& lines) {
    const auto is_remote = [](const std::string& line) {
      return matches(R"(\A[\w.-]+(?: @ |==)|\A--editable=\w+\+)", line);
    };
    InstallPackages step =
        with_list(locked_list("unhashed.txt", "The lock's repositories, which have no hash.",
                              all_where(lines, is_remote)),
                  Mode::NoDeps, project_summary(lines));
    step.project_paths = all_where(lines, std::not_fn(is_remote));
    step.reads_folders = !step.project_paths.empty();
    append(steps_, build_steps(catalog_, plan_, step));
    step.takes_built = has_builds_;
    if (!lines.empty()) {
      steps_.emplace_back(step);
    }
  }

  /// The framework opens CUDA's files by name, so they are gathered where the variables point.
  void add_links() {
    if (plan_.link_libraries) {
      Strings from{"env"};
      if (plan_.cudnn_archive) {
        from.emplace_back("cudnn");
      }
      for (const LinkFiles& step : cuda_links(from)) {
        steps_.emplace_back(step);
      }
      if (stack_.has_trait(Trait::PlainNames)) {
        steps_.emplace_back(LinkPlainNames{"cuda/lib"});
      }
    }
    if (plan_.link_headers) {
      steps_.emplace_back(
          LinkFiles{{"env"}, "(site-packages/nvidia|env/targets)/[^/]*/include/[^/]*", "cuda/include"});
    }
  }

  void add_links_and_activation() {
    const Activation activation{summary_of(stack_), plan_.paths, plan_.variables, true};
    Activate step{.script = activation_script(activation),
                  .modules = {script_file("_cudaplan_guard.py", "cudaplan_guard.py")}};
    if (stack_.platform.os == OsFamily::Linux) {
      add_links();
      step.modules.push_back({"_cudaplan_env.py", activation_module(activation)});
      step.pth_file = site_packages() + "/cudaplan.pth";
      step.pth_text = fmt::format("../../../../{}\nimport _cudaplan_env, _cudaplan_guard\n", support_folder);
    }
    steps_.emplace_back(step);
  }

  const Catalog& catalog_;
  const Plan& plan_;
  const Stack& stack_;
  bool uses_pip_;
  bool has_builds_;
  std::vector<InstallStep> steps_;
};

}  // namespace

std::vector<InstallStep> make_steps(const Catalog& catalog, const Plan& plan) {
  return StepMaker(catalog, plan).run();
}

}  // namespace cudaplan
