#pragma once

#include "model/catalog.hpp"
#include "model/host.hpp"

namespace cudaplan {

/// The facts as a table for people.
std::string host_text(const HostFacts& host, const Catalog& catalog);

}  // namespace cudaplan
