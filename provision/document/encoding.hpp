#pragma once

#include <string>
#include <string_view>

namespace cudaplan {

/// A file's bytes as UTF-8 with "\n" line ends and no byte-order mark. UTF-16 is known by its mark.
/// Throws InputError, naming `origin` and the line, for any other encoding.
std::string decode_text(std::string_view bytes, const std::string& origin);

}  // namespace cudaplan
