#pragma once

#include "base/diagnostic.hpp"
#include "system/path.hpp"

namespace cudaplan {

struct LabGroup {
  std::string name;  // Also Ansible's.
  Strings hosts;     // Names, in which * and ? stand for any characters and for one.
  std::vector<Path> profiles;

  /// `groups` are those that Ansible's inventory gives the host.
  [[nodiscard]] bool holds(std::string_view host, const Strings& groups) const;
};

bool is_host_pattern(std::string_view text);

/// Throws InputError with every fault found.
std::vector<LabGroup> read_lab(const Path& path);

}  // namespace cudaplan
