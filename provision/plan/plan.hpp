#pragma once

#include "catalog/catalog.hpp"
#include "plan/activation.hpp"
#include "plan/source_builds.hpp"
#include "plan/steps.hpp"

namespace cudaplan {

inline constexpr const char* default_prefix = ".cudaplan-env";

/// Whether a package is installed, as far as can be told before the build.
enum class Likelihood { Absent, Possible, Certain };

/// One stack, as every installer and generator takes it.
struct Plan {
  std::string name;  // Safe as an image, environment or file name.
  Project project;
  Stack stack;
  std::vector<UnfitGpus> unfit;  // For a script, which must judge its host with no catalog.

  std::vector<Version> compat_branches;  // The older drivers on which it runs by forward compatibility.

  Strings conda;  // Specs, or a lock's builds.
  std::optional<LockedComponent> toolkit;
  std::optional<Download> cudnn_archive;
  std::optional<Toolchain> toolchain;  // With one, `stack` has no nvcc.
  Strings build_tools;                 // The Python packages that every source build gets.
  std::vector<Download> indexes;       // The makers' own, beside PyPI.
  /// Packages that PyPI has under the same name and version, so they must come from the first index alone.
  Strings index_only;
  Strings wheels;       // The framework and what goes with it.
  Strings constraints;  // Bind every later install, so that nothing replaces those.
  /// With a lock's pins, the lines of a requirements file that take the place of `wheels` and of the
  /// project's packages. `unhashed` are the folders and repositories, which must be installed apart.
  Strings locked;
  Strings unhashed;
  bool link_libraries = false;
  bool link_headers = false;
  Likelihood triton = Likelihood::Absent;  // Triton needs a C compiler at run time.
  std::vector<SystemNeed> known_needs;     // Every row of the catalog.
  std::vector<Need> needs;                 // In the catalog's order, and then the rest of packages.system.
  std::vector<PathSetting> paths;
  std::vector<TextSetting> variables;

  std::vector<InstallStep> steps;
  /// The stack's identity is this digest of the steps, and what only the host knows: the prefix, whether it
  /// is shared, the host's toolkit, and the content of these files of the project.
  std::string digest;
  Strings identity_files;

  /// Tells this stack from the project's earlier and later ones: "2.5.1-3fa9c2".
  [[nodiscard]] std::string version() const {
    constexpr size_t digits = 6;
    return stack.frameworks.front().version.text() + "-" + digest.substr(0, digits);
  }

  /// Null when the plan has no such step.
  template <typename Step>
  [[nodiscard]] const Step* find() const {
    for (const InstallStep& step : steps) {
      if (const Step* found = std::get_if<Step>(&step)) {
        return found;
      }
    }
    return nullptr;
  }

  template <typename Step>
  [[nodiscard]] std::vector<Step> all() const {
    std::vector<Step> found;
    for (const InstallStep& step : steps) {
      if (const Step* one = std::get_if<Step>(&step)) {
        found.push_back(*one);
      }
    }
    return found;
  }
};

/// The catalog gives only what may be newer than a lock: known failures, and the installer's own tools.
Plan make_plan(const Catalog& catalog, const Project& project, const Stack& locked);

/// "PyTorch 2.5.1, Python 3.12, CUDA 12.4, cuDNN 9.1.0.70"
std::string summary_of(const Stack& stack);

/// The project's requirements files, with those that they pull in.
Strings requirement_files(const Project& project);

/// Whether an install reads the project's folders, and not only its requirements files.
bool builds_folders(const Project& project);

/// For pip: "--editable=./lib".
std::string own_package_argument(const Project& project);

/// Lower-case letters, digits and single separators; `fallback` when nothing of the text is left.
std::string safe_name(std::string_view text, std::string_view fallback);

}  // namespace cudaplan
