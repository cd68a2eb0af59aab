#pragma once

#include <span>

#include "plan/plan.hpp"
#include "plan/system_plan.hpp"

namespace cudaplan {

struct GeneratedFile {
  std::string name;
  std::string text;
  bool executable = false;
  /// Set when `text` is only a section, which may join the user's own file. A new file starts with this.
  std::optional<std::string> head;
  Strings dependencies;  // What that head asks for, and so the user's own must.
};

struct Generated {
  std::vector<GeneratedFile> files;  // The first is the main one.
  Strings notes;                     // What the user must still do or know.
};

/// The stack is sound, but this kind of file cannot build it.
class CannotGenerate : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One value of `generate KIND`.
struct Generator {
  enum class Runs { InContainer, OnLinux, OnWindows, OnAnyHost };

  const char* kind;
  const char* summary;
  Runs runs;
  /// `to_project` leads from the output folder to the profile's: empty, or a path that ends in '/'.
  Generated (*render)(const Plan& plan, const std::string& to_project);
};

std::span<const Generator> generators();

/// The lock's stack that this kind of file builds. Throws CannotGenerate when it has none.
const Stack& stack_for(const Generator& generator, const Lock& lock);

// The generators. Each gathers values for the templates of its kind and writes no text itself.
Generated render_dockerfile(const Plan& plan, const std::string& to_project);
Generated render_bash(const Plan& plan, const std::string& to_project);
Generated render_system_script(const SystemPlan& plan);
Generated render_powershell(const Plan& plan, const std::string& to_project);
Generated render_windows_system_script(const SystemRequest& request, const WindowsSystemPlan& plan);
Generated render_conda(const Plan& plan, const std::string& to_project);
Generated render_requirements(const Plan& plan, const std::string& to_project);
Generated render_pyproject(const Plan& plan, const std::string& to_project);

}  // namespace cudaplan
