#pragma once

// The rules between a build and the Python packages around it: the profile's own, companions and pins.

#include "resolve/option.hpp"

namespace cudaplan {

/// Refuses a build that the profile's packages contradict or would overwrite.
std::optional<Conflict> check_requirements(const Question& question, const Build& build);

/// The newest Python within the pin that has wheels of the build and of the companions asked for.
OrConflict<Version> choose_python(const Question& question, const Build& build);

/// The companions that the profile's packages name, such as "torchvision".
Strings wanted_companions(const Question& question);

/// The build's own requirement for a companion, or null when the catalog lacks it.
const std::string* companion_of(const Build& build, std::string_view name);

std::vector<const Pin*> pins_for(const Question& question, const Build& build);

}  // namespace cudaplan
