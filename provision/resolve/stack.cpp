#include "resolve/stack.hpp"

#include <fmt/core.h>

#include "resolve/gpu_ids.hpp"
#include "resolve/host_notes.hpp"
#include "resolve/packages.hpp"
#include "resolve/reasons.hpp"

namespace cudaplan {
namespace {

std::optional<Part> part_of(const std::optional<Pick>& pick) {
  if (!pick) {
    return std::nullopt;
  }
  Part part{pick->from, pick->version, {}, {}};
  if (pick->offer != nullptr) {
    part.packages = pick->offer->packages;
    part.download = pick->offer->download;
  }
  return part;
}

LockedFramework locked_framework(const Framework& framework, const Build& build) {
  LockedFramework locked{.name = framework.name,
                         .title = framework.title,
                         .version = build.version,
                         .variant = build.variant,
                         .module = framework.module,
                         .package = build.package,
                         .index = build.index,
                         .companions = build.companions,
                         .rivals = framework.distributions,
                         .traits = build.traits,
                         .delivery = build.delivery};
  std::erase(locked.rivals, Requirement::of(build.package).name);
  return locked;
}

/// Uses the framework's own extra where the chosen wheels satisfy it, and else adds what it would have.
void add_cuda_wheels(Stack& stack, const Question& question, const Build& build) {
  if (!stack.cuda || !stack.cudnn || build.delivery != Delivery::External) {
    return;
  }
  Part& cuda = *stack.cuda;
  Part& cudnn = *stack.cudnn;
  const bool wheels = cuda.from == CudaSource::Wheels && cudnn.from == CudaSource::Wheels;
  const bool as_built = cuda.version == build.cuda && cudnn.version == build.cudnn;
  if (build.extra && wheels && (build.extra->exact ? as_built : cuda.version >= build.cuda)) {
    stack.frameworks.front().extra = build.extra->name;
    if (build.extra->exact) {
      cuda.packages.clear();
      cudnn.packages.clear();
    }
    return;
  }
  if (cuda.from != CudaSource::Image) {
    append(stack.pip, build.beside);
  }
  const bool libraries_only = cuda.from == CudaSource::Conda || cuda.from == CudaSource::Image;
  if (has(build.traits, "ptxas") && libraries_only && !stack.nvcc) {
    const auto offers = question.catalog.offers();
    const Offer* ptxas = first_where(offers, [&](const Offer& offer) {
      return offer.component == Component::Ptxas && offer.version.same_major(cuda.version) &&
             std::is_gteq(offer.version.compare(cuda.version, 2)) &&
             has(offer.platforms, stack.platform.text());
    });
    append(stack.pip, ptxas != nullptr ? ptxas->packages : Strings());
  }
}

void add_libraries(Stack& stack, const Question& question, const Build& build) {
  if (build.delivery != Delivery::External || !build.cudnn) {
    return;
  }
  const auto& files = question.catalog.libraries(build.cuda, stack.platform.os).files;
  for (const std::string& library : question.framework.libraries) {
    if (const auto found = files.find(library); found != files.end()) {
      stack.libraries.push_back(found->second);
    }
  }
  stack.libraries.push_back(cudnn_library(stack.platform.os, *build.cudnn));
}

/// Names the few archives that the build needs of a toolkit, where NVIDIA lists that release's.
void add_components(Stack& stack, const Catalog& catalog, const Build& build) {
  Strings uses = stack.libraries.empty() ? Strings() : build.traits;
  append(uses, {stack.libraries.empty() ? "" : "libraries", stack.nvcc ? "nvcc" : ""});
  const auto manifests = catalog.manifests();
  for (std::optional<Part>* slot : {&stack.cuda, &stack.nvcc}) {
    if (!*slot || (*slot)->from != CudaSource::Archives || stack.platform.os != OsFamily::Linux) {
      continue;
    }
    Part& part = **slot;
    const Manifest* manifest =
        first_where(manifests, [&](const Manifest& row) { return row.cuda == part.version; });
    if (manifest == nullptr) {
      continue;
    }
    Components& components = part.components.emplace(Components{manifest->download});
    for (const ToolkitComponent& row : catalog.components()) {
      if (row.serves(part.version, uses)) {
        components.names.push_back(row.name);
      }
    }
  }
}

/// What nvcc needs around it: a C++ compiler that it accepts, and the GPUs to compile for, since an image
/// is built without one.
void add_compiler(Stack& stack, const Question& question, const Build& build) {
  if (!stack.nvcc || stack.platform.os != OsFamily::Linux) {
    return;
  }
  const Catalog& catalog = question.catalog;
  const int newest_gcc = catalog.cuda(stack.nvcc->version.series()).newest_gcc;
  if (stack.nvcc->from != CudaSource::Image) {
    const Requirement gxx = Requirement::of(catalog.tool("compiler", stack.platform).value);
    if (gxx.versions && gxx.versions->admits(Version::of(std::to_string(newest_gcc)))) {
      stack.conda.push_back(fmt::format("{},<{}", gxx.text, newest_gcc + 1));
    } else {
      stack.warnings.push_back(
          {"compiler-missing", fmt::format("This nvcc accepts GCC up to {}, which conda-forge does "
                                           "not have. Install one yourself, and name it with nvcc -ccbin.",
                                           newest_gcc)});
    }
  }
  std::vector<Version> capabilities;
  for (const Target& target : question.targets) {
    for (const Gpu& gpu : target.gpus) {
      if (const auto code = native_kernels(build.kernels, gpu.capability)) {
        add_unique(capabilities, code->capability);
      }
    }
  }
  if (capabilities.empty() && build.kernels.machine_code) {
    for (const KernelTarget& code : *build.kernels.machine_code) {
      add_unique(capabilities, code.capability);
    }
  }
  const Strings names = texts_of(capabilities, &Version::text);
  if (!question.framework.arch_variable.empty() && !names.empty()) {
    stack.build_env.push_back({question.framework.arch_variable, join(names, ";")});
  }
}

void add_windows_needs(Stack& stack, const Question& question, const Build& build) {
  const Catalog& catalog = question.catalog;
  const auto paths = catalog.longest_paths();
  const LongestPath* path = first_where(paths, [&](const LongestPath& row) {
    return row.framework == question.framework.name && row.versions.contains(build.version);
  });
  stack.windows = {unfit_gpus(catalog, stack.needs), path == nullptr ? 0 : path->length,
                   words(catalog.tool("visual-c-runtime", {}).value),
                   stack.nvcc ? catalog.cuda(stack.nvcc->version.series()).visual_studio : ""};
  if (!stack.libraries.empty() && stack.cudnn && catalog.needs_zlib(stack.cudnn->version)) {
    stack.conda.push_back(catalog.tool("zlib-package", {}).value);
  }
}

}  // namespace

const Build* build_of(const Catalog& catalog, const Stack& stack) {
  const LockedFramework& framework = stack.frameworks.front();
  const auto builds = catalog.builds(catalog.framework(framework.name));
  return first_where(builds, [&](const Build& build) {
    return build.package == framework.package && build.platform == stack.platform;
  });
}

Version oldest_cudnn(const Catalog& catalog, const Stack& stack) {
  const Build* build = build_of(catalog, stack);
  return (build == nullptr ? stack.needs.cudnn : build->cudnn).value_or(Version()).series();
}

Stack make_stack(const Question& question, const Choice& choice) {
  const Catalog& catalog = question.catalog;
  const Option& option = choice.option;
  const Build& build = *option.build;
  Stack stack{.platform = question.platform,
              .frameworks = {locked_framework(question.framework, build)},
              .python = option.python,
              .cuda = part_of(option.cuda),
              .cudnn = part_of(option.cudnn),
              .nvcc = part_of(option.nvcc),
              .conda_channel = catalog.tool("conda-channel", question.platform).value,
              .needs = option.needs};
  const CudaSource toolkit = option.nvcc.value_or(option.cuda.value_or(Pick())).from;
  const CudaSource libraries = option.cuda.value_or(Pick()).from;
  stack.for_host = option.image == nullptr;
  stack.for_container =
      question.platform.os == OsFamily::Linux && std::max(toolkit, libraries) <= CudaSource::Image;
  stack.micromamba = catalog.tool("micromamba", question.platform).download;
  if (question.platform.os == OsFamily::Linux) {
    stack.base_image = option.image != nullptr
                           ? catalog.tool("cuda-image", question.platform).value + ":" + option.image->tag
                           : catalog.tool("slim-image", question.platform).value;
  }
  for (const std::string& name : wanted_companions(question)) {
    if (const std::string* companion = companion_of(build, name)) {
      stack.pip.push_back(*companion);
    }
  }
  for (const Pin* pin : pins_for(question, build)) {
    stack.pip.push_back(pin->requirement);
  }
  add_cuda_wheels(stack, question, build);
  add_libraries(stack, question, build);
  add_components(stack, catalog, build);
  add_compiler(stack, question, build);
  if (question.platform.os == OsFamily::Windows) {
    add_windows_needs(stack, question, build);
  }
  explain_choice(stack, question, choice);
  describe_hosts(stack, catalog, question.targets);
  return stack;
}

}  // namespace cudaplan
