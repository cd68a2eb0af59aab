#pragma once

#include "document/node.hpp"

namespace cudaplan {

/// Strict JSON. Throws InputError with the line of a syntax error.
Node parse_json(std::string_view text, const std::string& origin);

/// Indented, with a final newline.
std::string to_json(const Node& node);
/// On one line, with no newline.
std::string to_compact_json(const Node& node);

}  // namespace cudaplan
