#pragma once

#include "install/conda.hpp"
#include "pin/pylock.hpp"
#include "plan/plan.hpp"

namespace cudaplan {

/// What uv solves for, which need not be this machine.
struct PythonTarget {
  std::string python;
  Version glibc;      // Unused for Windows.
  Strings preferred;  // "name==version", kept where they still fit.
};

class Uv {
 public:
  /// Takes the one in CUDAPLAN_UV or on PATH, or else installs it into the cache. `scratch` is a folder.
  Uv(Workshop& workshop, const Conda& conda, Path scratch);

  /// Every Python package of the plan. Throws Declined when none agree, and WorkError when uv fails.
  [[nodiscard]] PythonSolution solve(const Plan& plan, const Path& project, const PythonTarget& target) const;

 private:
  [[nodiscard]] Strings command(const Plan& plan, const Path& project, const PythonTarget& target) const;

  const Catalog& catalog_;
  Path scratch_;
  Path program_;
  std::string python_;  // For it to run with, where cudaplan installed it.
};

}  // namespace cudaplan
