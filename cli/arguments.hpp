#pragma once

#include "command.hpp"

namespace cudaplan {

/// Parses what follows the command's name. Throws InputError.
Arguments parse_arguments(const Command& command, const Strings& words);

}  // namespace cudaplan
