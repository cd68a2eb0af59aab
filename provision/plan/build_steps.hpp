#pragma once

#include "plan/plan.hpp"

namespace cudaplan {

/// The steps that compile the plan's source builds, with their files. None when it has none. `sources` says
/// where the project names its packages and its indexes.
std::vector<InstallStep> build_steps(const Catalog& catalog, const Plan& plan, InstallPackages sources);

/// The variables that every build gets: the targets' architectures, and the profile's own.
std::vector<Variable> build_variables(const Plan& plan);

}  // namespace cudaplan
