#pragma once

#include "base/diagnostic.hpp"
#include "model/catalog.hpp"

namespace cudaplan {

/// Reads every table, and gives each place where they disagree with each other or with this program.
std::vector<Diagnostic> catalog_faults(const Catalog& catalog);

}  // namespace cudaplan
