#include "plan/build_steps.hpp"

#include <fmt/core.h>

#include "formats/json.hpp"
#include "plan/installer_text.hpp"
#include "profile/variables.hpp"
#include "util/resources.hpp"

namespace cudaplan {
namespace {

/// Empty when no lock pins it.
std::string locked_source(const Stack& stack, const LockedExtension& extension) {
  const PinnedPackage* pin = pin_of(stack, extension);
  if (pin == nullptr) {
    return "";
  }
  std::string line = pin->requirement;
  for (const std::string& hash : pin->hashes) {
    line += " --hash=" + hash;
  }
  return line;
}

Node package_settings(const Plan& plan, const LockedExtension& extension) {
  const SourceBuild& build = extension.build.value();
  Node variables = Node::map();
  for (const Variable& variable : switches_of(plan.project, extension)) {
    variables.set(variable.name, variable.value);
  }
  return Node::map(
      {{"name", normalised_package(extension.name)},
       {"location", extension.location},
       {"constraint", extension.constraint},
       {"locked", locked_source(plan.stack, extension)},
       {"requirements", build.requirements},
       {"variables", variables},
       {"may_have_kernels", extension.from == ExtensionOrigin::Source && (plan.stack.nvcc || plan.toolchain)},
       {"job_gigabytes", build.job_gigabytes}});
}

/// What templates/stack/build_wheels.py reads.
WriteFile build_settings(const Plan& plan) {
  const Stack& stack = plan.stack;
  Node settings =
      Node::map({{"frameworks", texts_of(stack.frameworks,
                                         [](const LockedFramework& one) { return name_in(one.package); })},
                 {"tools", plan.build_tools},
                 {"packages", Node::list(source_builds(stack), [&](const LockedExtension& extension) {
                    return package_settings(plan, extension);
                  })}});
  if (stack.platform.os == OsFamily::Windows) {
    const YearRange years = visual_studio_years(stack);
    settings.set(
        "visual_studio",
        Node::map({{"first", years.first}, {"last", years.last}, {"component", visual_c_component}}));
  }
  return {.name = build_settings_name, .text = to_json(settings), .is_list = true};
}

std::vector<InstallStep> toolchain_steps(const Catalog& catalog, const Stack& stack,
                                         const Toolchain& toolchain) {
  std::vector<InstallStep> steps;
  InstallToolchain step;
  if (is_whole_toolkit(toolchain.nvcc.from)) {
    step.cuda = InstallCuda{.toolkit = toolchain.nvcc,
                            .static_libraries = true,
                            .installer_library = catalog.installer_library(toolchain.nvcc.version)};
  }
  if (!toolchain.conda.empty()) {
    CreateEnvironment environment{join(toolchain.conda, " "), stack.pins && !stack.pins->toolchain.empty(),
                                  stack.conda_channel, stack.micromamba};
    if (environment.is_pinned) {
      environment.summary = "the lock's " + counted(toolchain.conda.size(), "conda package");
    }
    step.environment = environment;
    steps.emplace_back(WriteFile{toolchain_list, join(toolchain.conda, "\n") + "\n", true});
  }
  steps.emplace_back(step);
  return steps;
}

}  // namespace

std::vector<Variable> build_variables(const Plan& plan) {
  std::vector<Variable> variables;
  if (plan.toolchain) {
    const Strings own = texts_of(plan.project.env, &Variable::name);
    variables =
        all_where(plan.toolchain->variables, [&](const Variable& one) { return !has(own, one.name); });
  }
  for (const TextSetting& setting : plan.variables) {
    if (setting.separator.empty()) {
      variables.push_back(setting.variable);
    }
  }
  return variables;
}

std::vector<InstallStep> build_steps(const Catalog& catalog, const Plan& plan, InstallPackages sources) {
  const std::vector<LockedExtension> builds = source_builds(plan.stack);
  if (builds.empty()) {
    return {};
  }
  std::vector<InstallStep> steps;
  if (plan.toolchain) {
    steps = toolchain_steps(catalog, plan.stack, *plan.toolchain);
  }
  const WriteFile settings = build_settings(plan);
  steps.emplace_back(settings);
  steps.emplace_back(WriteFile{builder_script, builder_text()});
  for (const std::string name : {"build_site.py", "editable_finder.py"}) {
    steps.emplace_back(WriteFile{name, std::string(resource("templates/stack/" + name))});
  }
  sources.summary = listed(texts_of(builds, &LockedExtension::name));
  sources.mode = InstallPackages::Mode::Build;
  sources.build_variables = build_variables(plan);
  sources.extra_indexes.clear();
  sources.reads_folders =
      std::ranges::any_of(builds, is_local) || (sources.reads_folders && !plan.stack.pins);
  for (const std::string& name : variables_in(settings.text)) {
    add_unique(sources.secrets, name);
  }
  if (!plan.project.own_package.empty()) {
    sources.project_paths.push_back(own_package_argument(plan.project));
  }
  steps.emplace_back(sources);
  return steps;
}

}  // namespace cudaplan
