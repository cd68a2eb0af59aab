#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cudaplan {

/// Gives any bytes to the parsers of one kind of input, and what they accept to the code behind them.
/// It throws for a fault: an error that no user could act on, or a value that changes when it is stored.
using FuzzTarget = void (*)(std::string_view bytes);

const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace cudaplan
