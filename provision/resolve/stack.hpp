#pragma once

#include "resolve/option.hpp"

namespace cudaplan {

/// Writes a choice out in full: the packages to install, and the reason for each version.
Stack make_stack(const Question& question, const Choice& choice);

}  // namespace cudaplan
