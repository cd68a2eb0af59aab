#pragma once

#include "command.hpp"

namespace cudaplan {

std::string general_help(std::span<const Command> commands);
std::string command_help(const Command& command);

}  // namespace cudaplan
