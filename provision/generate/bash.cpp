#include <fmt/core.h>

#include "formats/quote.hpp"
#include "formats/template.hpp"
#include "generate/generator.hpp"
#include "generate/shell_steps.hpp"
#include "generate/values.hpp"
#include "plan/indexes.hpp"
#include "plan/needs.hpp"
#include "specs/optional_text.hpp"

namespace cudaplan {
namespace {

/// A here-document in which nothing is expanded.
std::string here_document(const std::string& text) {
  std::string end = "END_OF_FILE";
  while (contains(text, end)) {
    end += "_";
  }
  return fmt::format("<<'{0}'\n{1}\n{0}", end, trim(text));
}

Strings step_lines(const InstallStep& step, const std::string& channel) {
  if (std::holds_alternative<SupplyNeeds>(step)) {
    return {fmt::format(
        R"([[ -z $supplied_packages ]] || step "Install ${{supplied_text#, }} with micromamba" supply_needs {})",
        channel_word(channel))};
  }
  if (std::holds_alternative<Activate>(step)) {
    return {"step \"\" write_activation"};
  }
  Strings lines;
  std::string text = describe(step);
  for (const ShellCall& call : shell_calls(step)) {
    Strings words{"step", "\"" + shell_escaped(text) + "\""};
    if (!text.empty()) {
      words.back() += " \\\n   ";
    }
    append(words, call.words);
    lines.push_back(join(words, " "));
    text.clear();
  }
  return lines;
}

/// Until the source builds are done, a stack that has the framework is kept for the next run.
Strings script_steps(const Plan& plan) {
  Strings lines;
  for (const InstallStep& step : without_layers(plan.steps)) {
    if (is_source_build(step)) {
      lines = texts_of(lines, [](const std::string& line) { return "  " + line; });
      lines.insert(lines.begin(), "if [[ ! -e $root/.paused ]]; then");
      append(lines, {R"(  run touch "$root/.paused")", "fi"});
    }
    append(lines, step_lines(step, plan.stack.conda_channel));
    if (is_source_build(step)) {
      lines.emplace_back(R"(run rm "$root/.paused")");
    }
  }
  return lines;
}

/// The steps that may build one of the project's folders.
Strings local_steps(const Plan& plan) {
  return texts_of(all_where(plan.all<InstallPackages>(), std::mem_fn(&InstallPackages::reads_folders)),
                  [](const InstallPackages& step) { return step_lines(step, "").front(); });
}

/// A line of the script's `needs`.
std::string need_row(const Need& need) {
  const SystemNeed& row = need.row;
  return shell_word(join({replace_all(describe(need), ";", ","), join(row.conda, " "), join(row.apt, " "),
                          join(row.dnf, " "), join(need.items(), " ")},
                         ";"));
}

Node needs_values(const Plan& plan) {
  const auto* step = plan.find<SupplyNeeds>();
  if (step == nullptr) {
    return Node::map({{"has_needs", false}});
  }
  return Node::map({{"has_needs", true},
                    {"needs", texts_of(step->needs, need_row)},
                    {"patcher", shell_word(step->patcher)}});
}

Node support_files(const Plan& plan) {
  std::vector<WriteFile> files = plan.all<WriteFile>();
  append(files, plan.find<Activate>()->modules);
  std::ranges::stable_partition(files, [](const WriteFile& file) { return !file.is_list; });
  return Node::list(files, [](const WriteFile& file) {
    return Node::map({{"name", file.name}, {"text", here_document(file.text)}});
  });
}

Strings mirror_lines(const Plan& plan) {
  std::vector<std::optional<Download>> downloads(plan.indexes.begin(), plan.indexes.end());
  append(downloads, {plan.stack.micromamba, plan.cudnn_archive});
  for (const InstallPackages& step : plan.all<InstallPackages>()) {
    downloads.push_back(step.wheels_at);
  }
  if (plan.toolkit) {
    downloads.push_back(plan.toolkit->download);
  }
  if (plan.toolchain) {
    downloads.push_back(plan.toolchain->nvcc.download);
  }
  Strings lines;
  for (const std::optional<Download>& download : downloads) {
    if (download) {
      add_unique(lines, fmt::format("{:<27} in place of {}", download->mirror, printable(download->origin)));
    }
  }
  if (!plan.project.channels.empty()) {
    lines.push_back(
        fmt::format("{:<27} a folder with a copy of {}", channels_mirror, listed(plan.project.channels)));
  }
  return lines;
}

/// Null unless the stack takes the host's toolkit.
Node host_toolkit(const Plan& plan) {
  if (!plan.toolkit || plan.toolkit->download) {
    return {};
  }
  return Node::map({{"series", plan.toolkit->version.series().text()},
                    {"package", shell_escaped(join(plan.toolkit->packages, " "))}});
}

/// What the script checks before it downloads anything.
Node host_values(const Plan& plan) {
  const Stack& stack = plan.stack;
  const auto unfit_row = [](const UnfitGpus& gpus) {
    return shell_word(fmt::format("{}|{}|{}", gpus.capability.text(), join(gpus.pci_ids, " "), gpus.why));
  };
  return Node::map({{"arch", name_of(stack.platform.arch)},
                    {"glibc", text_or_empty(stack.host_requirements.glibc)},
                    {"driver", stack.driver ? stack.driver->minimum.text() : ""},
                    {"compat_branches", join(texts_of(plan.compat_branches, &Version::text), "|")},
                    {"has_unfit", !plan.unfit.empty()},
                    {"unfit", texts_of(plan.unfit, unfit_row)},
                    {"host_toolkit", host_toolkit(plan)},
                    {"requirements", shell_words(plan.project.requirements)},
                    {"has_requirements", !plan.project.requirements.empty()}});
}

}  // namespace

Generated render_bash(const Plan& plan, const GenerateOptions& /*options*/) {
  require_locked_indexes(plan);
  const Activate& activate = *plan.find<Activate>();
  Node values = header_values(plan);
  append(values.items, host_values(plan).items);
  append(values.items, needs_values(plan).items);
  append(values.items,
         Node::map({{"steps", script_steps(plan)},
                    {"has_builds", !source_builds(plan.stack).empty()},
                    {"local_steps", local_steps(plan)},
                    {"checks_project", plan.find<CheckStack>()->checks_project},
                    {"files", support_files(plan)},
                    {"activation", here_document(activate.script)},
                    {"pth_file", activate.pth_file},
                    {"pth_text", here_document(activate.pth_text)},
                    {"digest", plan.digest},
                    {"version", plan.version()},
                    {"version_file", version_file},
                    {"is_editable", !plan.project.own_package.empty() || !plan.project.paths.empty()},
                    {"identity_files", shell_words(plan.identity_files)},
                    {"import_needs_driver", plan.find<CheckStack>()->import_needs_driver},
                    {"module", shell_escaped(modules_of(plan.stack))},
                    {"channel", printable(plan.stack.conda_channel)},
                    {"mirrors", mirror_lines(plan)},
                    {"default_prefix", default_prefix},
                    {"support_folder", support_folder},
                    {"complete_marker", complete_marker},
                    {"script_mark", built_by_script}})
             .items);
  Generated generated{{{"install.sh", render_template("bash/install.sh.mustache", values), true}}, {}};
  if (!plan.project.system.empty()) {
    generated.notes.push_back(
        fmt::format("The script runs without root. It stops on a host that lacks one of the system packages "
                    "({}), unless {} can supply that.",
                    join(plan.project.system, ", "), plan.stack.conda_channel));
  }
  return generated;
}

}  // namespace cudaplan
