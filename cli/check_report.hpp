#pragma once

// How a diagnosis is shown, as text and as JSON.

#include "diagnose/doctor.hpp"
#include "document/node.hpp"

namespace cudaplan {

/// Problems with their evidence and fix, then what passed and what was skipped, then the GPU flag.
std::string diagnosis_text(const Diagnosis& diagnosis);

Node diagnosis_fields(const Diagnosis& diagnosis);

}  // namespace cudaplan
