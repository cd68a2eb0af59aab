#include "plan/plan.hpp"

#include "formats/pattern.hpp"
#include "plan/indexes.hpp"
#include "plan/make_steps.hpp"
#include "plan/makers_wheels.hpp"
#include "plan/needs.hpp"
#include "resolve/forward_compatibility.hpp"
#include "resolve/gpu_ids.hpp"

namespace cudaplan {
namespace {

void add_part(Plan& plan, const std::optional<LockedComponent>& part, bool is_cudnn) {
  if (!part) {
    return;
  }
  if (part->from == CudaSource::Wheels) {
    append(plan.wheels, part->packages);
  } else if (part->from == CudaSource::Conda) {
    for (const std::string& package : part->packages) {
      add_unique(plan.conda, package);
    }
  } else if (is_cudnn) {
    plan.cudnn_archive = part->download;
  } else {
    plan.toolkit = part;
  }
}

void add_framework(Plan& plan, const LockedFramework& framework) {
  std::string package = framework.package;
  if (!framework.extra.empty()) {
    package.insert(package.find('='), "[" + framework.extra + "]");
  }
  plan.wheels.push_back(package);
  plan.constraints.push_back(exact_build(plan.stack, framework.package));
  for (const std::string& companion : framework.companions) {
    plan.constraints.push_back(exact_build(plan.stack, companion));
  }
  for (const std::string& conflict : framework.conflicts) {
    plan.constraints.push_back(conflict + "<0");
  }
  for (const std::optional<Download>& index : {framework.index, framework.parts_index}) {
    if (index && !has(texts_of(plan.indexes, &Download::url), index->url())) {
      plan.indexes.push_back(*index);
    }
  }
  if (framework.index && !contains(framework.package, "+")) {
    plan.index_only.push_back(framework.package);
  }
  plan.link_libraries |= framework.delivery == Delivery::External;
}

void add_pins(Plan& plan, const Pins& pins) {
  plan.locked = pins.pip_options;
  const Strings from_makers = texts_of(makers_wheels(plan.project, plan.stack), &MakersWheel::name);
  for (const PinnedPackage& package : pins.python) {
    if (has(from_makers, package.name)) {
      continue;
    }
    std::string line = exact_build(plan.stack, package.requirement);
    for (const std::string& hash : package.hashes) {
      line += " --hash=" + hash;
    }
    if (package.hashes.empty()) {
      plan.unhashed.push_back(line);
    } else {
      plan.locked.push_back(line);
    }
  }
  plan.index_only.clear();  // The hash tells the two wheels apart.
  plan.conda = pins.conda;
  if (!pins.image_digest.empty() && !contains(plan.stack.base_image, "@")) {
    plan.stack.base_image += "@" + pins.image_digest;
  }
}

Likelihood triton_likelihood(const Project& project, const Stack& stack) {
  Strings names = project.listed;
  if (stack.pins) {
    names = texts_of(stack.pins->python, &PinnedPackage::name);
  }
  for (const std::string& line : project.pip) {
    if (const auto requirement = Requirement::parse(line)) {
      names.push_back(requirement->name);
    }
  }
  if (stack.has_trait(Trait::Triton) || has(names, "triton") || has(names, "pytorch-triton")) {
    return Likelihood::Certain;
  }
  if (!stack.host_requirements.gpu) {
    return Likelihood::Absent;
  }
  // A lock that is older than the trait tells only which framework it has.
  const Strings modules = texts_of(stack.frameworks, &LockedFramework::module);
  const bool pip_may_bring_it = has(modules, "torch") || has(modules, "vllm") || !project.pip.empty() ||
                                !project.requirements.empty() || !project.paths.empty();
  if ((pip_may_bring_it && !stack.pins) || !project.conda.empty() || !project.steps.empty()) {
    return Likelihood::Possible;
  }
  return Likelihood::Absent;
}

void add_paths(Plan& plan) {
  const Stack& stack = plan.stack;
  Strings programs{"env/bin"};
  Strings libraries;
  if (plan.link_libraries) {
    programs.emplace_back("cuda/bin");
    libraries.emplace_back("cuda/lib");
  }
  if (plan.toolkit) {
    programs.emplace_back("toolkit/bin");
    if (plan.link_libraries) {
      append(libraries, {"toolkit/lib64", "toolkit/extras/CUPTI/lib64"});
    }
  }
  plan.paths.push_back({"PATH", "", programs, ":"});
  const auto may_be_supplied = [](const Need& need) { return !need.row.libraries.empty(); };
  if (std::ranges::any_of(needs_of_host(plan), may_be_supplied)) {
    libraries.emplace_back(supplied_libraries);
  }
  // Nothing else goes on the loader's path. The environment's own lib would shadow the system's libraries,
  // and any toolkit would shadow those of a build that carries its own.
  if (!libraries.empty()) {
    plan.paths.push_back({"LD_LIBRARY_PATH", "", libraries, ":"});
  }
  if (stack.has_trait(Trait::Xla)) {
    const bool whole_toolkit = plan.toolkit && (plan.toolkit->from != CudaSource::Image || stack.nvcc);
    plan.paths.push_back(
        {"XLA_FLAGS", "--xla_gpu_cuda_data_dir=", {whole_toolkit ? "toolkit" : "cuda"}, " "});
  }
  if (stack.nvcc) {
    plan.paths.push_back({"CUDA_HOME", "", {plan.toolkit ? "toolkit" : "env"}, ""});
  }
  if (stack.has_trait(Trait::Headers)) {
    plan.paths.push_back({"CUDA_PATH", "", {plan.toolkit ? "toolkit" : "cuda"}, ""});
  }
  if (plan.link_headers && stack.nvcc) {
    plan.paths.push_back({"CPATH", "", {"cuda/include"}, ":"});
  }
}

/// A folder that an install does not have is left out then. CUDA 13 and cuDNN 9.18 moved their DLLs to
/// bin/x64.
void add_windows_paths(Plan& plan) {
  plan.paths.push_back(
      {"PATH",
       "",
       {"cudnn/bin/x64", "cudnn/bin", "env", "env/Library/bin", "env/Scripts", "toolkit/bin/x64",
        "toolkit/bin", "toolkit/extras/CUPTI/lib64", "toolkit/extras/CUPTI/libx64"},
       ";"});
  if (has_own_cuda_loader(plan.stack)) {
    for (const std::string folder :
         {"torch/lib", "nvidia/cublas/bin", "nvidia/cudnn/bin", "nvidia/cuda_runtime/bin"}) {
      plan.paths.back().folders.push_back(windows_packages + folder);
    }
  }
}

/// The profile's own value is added to a search path of ours, and replaces any other.
void add_variables(Plan& plan) {
  const Stack& stack = plan.stack;
  std::vector<Variable> variables = stack.build_env;
  for (const Variable& variable : plan.project.env) {
    std::erase_if(variables, [&](const Variable& ours) { return ours.name == variable.name; });
    variables.push_back(variable);
  }
  for (const Variable& variable : variables) {
    TextSetting setting{variable, ""};
    for (const PathSetting& path : plan.paths) {
      if (path.name == variable.name ||
          (stack.platform.os == OsFamily::Windows && lower(path.name) == lower(variable.name))) {
        setting.separator = path.separator;
      }
    }
    plan.variables.push_back(setting);
  }
  // Newer glibc refuses an executable stack without this, and older glibc ignores it.
  if (stack.has_trait(Trait::Execstack) && stack.platform.os == OsFamily::Linux) {
    plan.variables.push_back({{"GLIBC_TUNABLES", "glibc.rtld.execstack=2"}, ":"});
  }
}

Strings identity_files(const Project& project, const Stack& stack) {
  Strings files;
  if (!stack.pins) {
    files = requirement_files(project);
  }
  Strings folders = texts_of(project.paths, [](const std::string& path) {
    return replace_matches(R"(\A--editable=|\[[^/]*\]\z)", path, "");
  });
  if (!project.own_package.empty()) {
    folders.push_back(project.own_package);
  }
  if (project.installs_itself) {
    folders.emplace_back(".");
  }
  for (const std::string& folder : folders) {
    for (const char* name : {"pyproject.toml", "setup.cfg", "setup.py"}) {
      add_unique(files, replace_matches(R"(\A\./)", folder + "/" + name, ""));
    }
  }
  return files;
}

}  // namespace

std::string safe_name(std::string_view text, std::string_view fallback) {
  std::string name;
  for (const char c : lower(text.substr(0, 100))) {
    if (is_alphanumeric(c)) {
      name += c;
    } else if (!name.empty() && is_alphanumeric(name.back())) {
      name += c == '.' || c == '_' ? c : '-';
    }
  }
  if (!name.empty() && !is_alphanumeric(name.back())) {
    name.pop_back();
  }
  return name.empty() ? std::string(fallback) : name;
}

std::string summary_of(const Stack& stack) {
  Strings parts;
  for (const LockedFramework& framework : stack.frameworks) {
    parts.push_back(framework.title + " " + framework.version.text());
  }
  parts.push_back("Python " + stack.python.text());
  parts.push_back(stack.cuda ? "CUDA " + stack.cuda->version.text() : "CPU only");
  if (stack.cudnn) {
    parts.push_back("cuDNN " + stack.cudnn->version.text());
  }
  return join(parts, ", ");
}

Strings requirement_files(const Project& project) {
  Strings files = project.requirements;
  append(files, project.included);
  return files;
}

bool builds_folders(const Project& project) {
  return project.installs_itself || !project.own_package.empty() || !project.paths.empty();
}

std::string own_package_argument(const Project& project) {
  if (project.own_package == ".") {
    return "--editable=.";
  }
  return "--editable=./" + project.own_package;
}

Plan make_plan(const Catalog& catalog, const Project& project, const Stack& locked) {
  Stack stack = locked;
  const std::optional<Toolchain> toolchain = take_toolchain(catalog, stack);
  Plan plan{.name = safe_name(project.name, stack.frameworks.front().name),
            .project = project,
            .stack = stack,
            .unfit = unfit_gpus(catalog, stack.host_requirements),
            .compat_branches = compat_branches(catalog, stack.host_requirements),
            .conda = {"python=" + stack.python.text(), "pip"},
            .toolchain = toolchain,
            .build_tools = words(catalog.tool("extension-tools", {}).value),
            .link_libraries = has_own_cuda_loader(stack)};
  for (const LockedFramework& framework : stack.frameworks) {
    add_framework(plan, framework);
  }
  for (const std::string& build : stack.pypi_builds) {
    add_unique(plan.constraints, exact_build(stack, build));
  }
  const size_t frameworks = plan.wheels.size();
  add_part(plan, stack.cuda, false);
  add_part(plan, stack.cudnn, true);
  add_part(plan, stack.nvcc, false);
  append(plan.wheels, stack.pip);
  for (size_t i = frameworks; i < plan.wheels.size(); ++i) {
    if (plan.wheels[i].find_first_of("=<>") != std::string::npos) {
      add_unique(plan.constraints, exact_build(stack, plan.wheels[i]));
    }
  }
  for (const LockedExtension& extension : stack.extensions) {
    if (!extension.constraint.empty()) {
      add_unique(plan.constraints, extension.constraint);
    }
  }
  append(plan.conda, stack.conda);
  append(plan.conda, project.conda);
  if (stack.pins) {
    add_pins(plan, *stack.pins);
  }
  plan.link_headers = (stack.nvcc && stack.nvcc->from == CudaSource::Conda) ||
                      (stack.has_trait(Trait::Headers) && !plan.toolkit);
  plan.triton = triton_likelihood(project, stack);
  plan.known_needs.assign(catalog.system_needs().begin(), catalog.system_needs().end());
  plan.needs = needs_of(plan);
  if (stack.platform.os == OsFamily::Linux) {
    add_paths(plan);
  } else {
    add_windows_paths(plan);
  }
  add_variables(plan);
  plan.steps = make_steps(catalog, plan);
  plan.digest = digest_of(plan.steps);
  plan.identity_files = identity_files(project, stack);
  return plan;
}

}  // namespace cudaplan
