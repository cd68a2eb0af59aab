#pragma once

#include <string>
#include <variant>

#include "model/vocabulary.hpp"

namespace cudaplan {

/// The tests that a build must pass, in order: the user's pins first, then the facts about the host.
/// When nothing fits, the builds that got furthest explain why.
enum class Stage { Version, Platform, Requirements, Cuda, Cudnn, Python, Glibc, Gpu, Driver };

/// Why one build, or every build, does not fit. "Nothing fits" is an answer, not an error.
struct Conflict {
  Stage stage = Stage::Version;
  ConflictCode code = ConflictCode::UnknownVersion;
  Strings facts;  // Whole sentences.

  [[nodiscard]] std::string text() const { return join(facts, " "); }
};

template <typename T>
using OrConflict = std::variant<T, Conflict>;

}  // namespace cudaplan
