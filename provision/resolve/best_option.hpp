#pragma once

#include "resolve/option.hpp"

namespace cudaplan {

/// The CUDA, cuDNN and Python on which these builds suit the profile and the hosts best.
OrConflict<Option> best_option(const Team& team);

/// docs/resolving.md states the order of preference.
bool is_better(const Option& one, const Option& other);

}  // namespace cudaplan
