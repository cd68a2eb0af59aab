#pragma once

#include <span>

#include "resolve/option.hpp"

namespace cudaplan {

/// Finds the newest release that fits every question, and its best option for each. The questions differ
/// in their platform only. docs/resolving.md states the order of preference.
OrConflict<std::vector<Choice>> search(std::span<const Question> questions);

/// The builds of a release that the question allows, the default first.
std::vector<const Build*> builds_of(const Question& question, const Version& release);

}  // namespace cudaplan
