#pragma once

#include <string>
#include <string_view>

namespace cudaplan {

/// SHA-256 in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace cudaplan
