#pragma once

// The tables of profiles/diagnostics, whose header comments describe them.

#include "diagnose/check.hpp"

namespace cudaplan {

struct Cause {
  std::string id;
  bool harmless = false;
  std::string meaning;
};

struct FixStep {
  std::string cause;
  Strings when;
  std::string text;
};

struct ErrorPattern {
  std::string cause;
  std::string pattern;
};

class Knowledge {
 public:
  Knowledge();

  /// Throws std::out_of_range for an id that causes.tsv lacks.
  [[nodiscard]] const Cause& cause(std::string_view id) const;
  /// The steps that suit the situation. A command starts with "$ ", and each value in it is one shell word.
  [[nodiscard]] Strings fix(std::string_view cause, const Situation& situation) const;
  /// The cause of the first pattern that a program's output matches. Empty when none does.
  [[nodiscard]] std::string cause_of(std::string_view output) const;

  std::vector<Cause> causes;
  std::vector<FixStep> steps;
  std::vector<ErrorPattern> patterns;
};

}  // namespace cudaplan
