#pragma once

#include "model/catalog.hpp"
#include "model/host.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"

namespace cudaplan {

inline constexpr Duration default_tool_limit = std::chrono::seconds(10);

enum class ProbeDepth { Hardware, Everything };

/// What a machine's files say and, on this machine, its tools. Each tool is cut off after `limit`.
/// `Hardware` is the system, the GPUs and the driver.
HostFacts probe(const Machine& machine, const Catalog& catalog, Duration limit, ProbeDepth depth);

}  // namespace cudaplan
