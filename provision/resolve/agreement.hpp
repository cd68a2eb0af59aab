#pragma once

// Whether two builds can share an environment.

#include "resolve/option.hpp"

namespace cudaplan {

/// A build with what it asks of shared packages, read once.
struct Candidate {
  Member member;
  std::vector<Requirement> demands;
};

Candidate candidate_of(const Member& member);

/// The facts that keep them apart. None when nothing known does.
Strings disagreement(const Candidate& one, const Candidate& other);

/// A GPU build whose wheel was not read, so that its pins could not be compared.
bool has_unknown_pins(const Member& member);

}  // namespace cudaplan
