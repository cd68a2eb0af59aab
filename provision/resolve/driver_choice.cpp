#include "resolve/driver_choice.hpp"

#include "resolve/host_fit.hpp"

namespace cudaplan {

std::optional<DriverChoice> choose_driver(const Catalog& catalog, const std::vector<Version>& capabilities,
                                          const Version& least) {
  std::vector<ModuleFlavor> modules;
  for (const Version& capability : capabilities) {
    if (const auto& only = catalog.generation(capability).only_module) {
      add_unique(modules, *only);
    }
  }
  for (const DriverPackages& row : catalog.driver_packages()) {
    const auto is_supported = [&](const Version& capability) {
      const Generation& generation = catalog.generation(capability);
      return !generation.jetpack && generation.first_driver <= row.branch &&
             row.branch <= generation.last_driver.value_or(row.branch);
    };
    if (modules.size() < 2 && driver_reaches(catalog, row.branch, least) &&
        std::all_of(capabilities.begin(), capabilities.end(), is_supported)) {
      return DriverChoice{&row, modules.empty() ? ModuleFlavor::Open : modules.front()};
    }
  }
  return std::nullopt;
}

}  // namespace cudaplan
