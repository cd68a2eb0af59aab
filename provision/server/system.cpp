#include "server/system.hpp"

#include <fmt/core.h>

#include "resolve/driver_choice.hpp"
#include "resolve/gpu_ids.hpp"
#include "resolve/host_fit.hpp"
#include "server/toolkit.hpp"
#include "server/windows.hpp"

namespace cudaplan {
namespace {

Strings package_names(const Catalog& catalog, const std::string& role, const std::string& manager) {
  const SystemPackages* row = packages_for(catalog, role, manager);
  return row == nullptr ? Strings() : row->packages;
}

/// The script compares numbers, and this one is beyond every branch.
constexpr const char* no_last_branch = "9999";

DriverRules driver_rules(const Catalog& catalog) {
  const auto rule = [&](const Version& capability) {
    const Generation& generation = catalog.generation(capability);
    const std::string first = generation.jetpack ? no_last_branch : generation.first_driver.text();
    const std::string last = generation.last_driver ? generation.last_driver->text() : no_last_branch;
    return fmt::format("{} {} {}", first, last,
                       generation.only_module ? name_of(*generation.only_module) : "either");
  };
  const auto signs = catalog.origin_signs();
  const auto virtual_gpus = catalog.virtual_gpus();
  const auto packages = catalog.system_packages();
  return {.origin_signs = {signs.begin(), signs.end()},
          .parts = catalog.tool("driver-parts", {}).value,
          .names = catalog.tool("driver-names", {}).value,
          .nvidia_label = catalog.tool("nvidia-apt-label", {}).value,
          .gpu_ids = pci_id_ranges(catalog, rule),
          .virtual_gpus = {virtual_gpus.begin(), virtual_gpus.end()},
          .packages = {packages.begin(), packages.end()}};
}

class SystemChooser {
 public:
  SystemChooser(const Catalog& catalog, const SystemRequest& request, const Repository& repository)
      : catalog_(catalog), request_(request), repository_(repository), platform_(request.target.platform()) {
    for (const Gpu& gpu : request.target.gpus) {
      add_unique(capabilities_, gpu.capability);
    }
  }

  SystemChoice choose(const Strings& systems) {
    choice_ = {systems, repository_.manager(), repository_.setup_for(platform_.arch)};
    if (request_.wants(SystemPart::Driver)) {
      add_driver();
    }
    if (request_.wants(SystemPart::Cuda)) {
      add_cuda();
    }
    choice_.docker_packages = package_names(catalog_, "docker", choice_.manager);
    choice_.podman_packages = package_names(catalog_, "podman", choice_.manager);
    return choice_;
  }

  /// The driver that what is asked for runs on at all, and the one that gives it every feature.
  static DriverRange needed_driver(const Catalog& catalog, const SystemRequest& request) {
    const auto releases = catalog.cuda_releases();
    const CudaRelease* pinned = first_where(
        releases, [&](const CudaRelease& release) { return request.cuda.contains(release.version); });
    if (request.driver) {
      return *request.driver;
    }
    if (request.cuda.is_any() || pinned == nullptr) {
      return {Version::of("0"), Version::of("0")};
    }
    return {pinned->oldest_driver.on_linux, pinned->driver.on_linux};
  }

 private:
  [[nodiscard]] std::string gpus_text() const { return gpus_in_words(catalog_, request_.target); }

  /// The best driver from `first` to `last`, within the branch that was asked for.
  [[nodiscard]] std::optional<DriverChoice> best_driver(Version first, std::optional<Version> last) const {
    if (const auto& branch = request_.branch) {
      first = std::max(first, *branch);
      last = std::min(*branch, last.value_or(*branch));
    }
    return choose_driver(catalog_, capabilities_, first, last);
  }

  [[nodiscard]] std::optional<DriverChoice> driver_in_repository(const Version& least) const {
    return best_driver(std::max(least, repository_.first_branch), repository_.last_branch);
  }

  void add_driver() {
    const DriverRange needed = needed_driver(catalog_, request_);
    auto driver = driver_in_repository(needed.recommended);
    if (!driver) {
      driver = driver_in_repository(needed.minimum);
    }
    if (driver && !driver_package(*driver).empty()) {
      choice_.driver = {driver->packages->branch, driver->module, driver_package(*driver),
                        branch_selector(*driver)};
      return;
    }
    choice_.no_driver = why_no_driver(needed.minimum);
    const auto older = best_driver(needed.minimum, repository_.first_branch);
    if (older && repository_.can_install(older->packages->branch) &&
        request_.driver_from != DriverOrigin::Nvidia) {
      choice_.driver = {older->packages->branch, older->module};
    }
  }

  [[nodiscard]] std::string why_no_driver(const Version& least) const {
    if (const auto elsewhere = best_driver(least, std::nullopt)) {
      return fmt::format(
          "NVIDIA's repository for this system has no driver branch {}, the one for {}; install the "
          "distribution's own",
          elsewhere->packages->branch.text(), gpus_text());
    }
    std::string why = "no one driver serves " + gpus_text();
    if (request_.branch) {
      why = fmt::format("driver branch {} does not serve {}", request_.branch->text(), gpus_text());
    }
    if (least > Version()) {
      why += ", with a stack that needs " + least.text();
    }
    return why;
  }

  static const std::string& dnf_stream(const DriverChoice& driver) {
    return driver.module == ModuleFlavor::Open ? driver.packages->dnf_open : driver.packages->dnf_proprietary;
  }

  [[nodiscard]] std::string branch_selector(const DriverChoice& driver) const {
    if (repository_.packages == "dnf") {
      return "";
    }
    return choice_.manager == "apt" ? driver.packages->apt_pin : dnf_stream(driver);
  }

  [[nodiscard]] std::string driver_package(const DriverChoice& driver) const {
    if (choice_.manager == "apt" || dnf_stream(driver).empty()) {
      return driver.module == ModuleFlavor::Open ? driver.packages->apt_open
                                                 : driver.packages->apt_proprietary;
    }
    return package_names(catalog_, "driver-" + name_of(driver.module), "dnf").at(0);
  }

  /// The driver that will run afterwards, as far as can be told.
  [[nodiscard]] Version final_driver() const {
    const auto& running = request_.target.driver;
    const bool is_kept = running && !request_.branch &&
                         driver_reaches(catalog_, *running, needed_driver(catalog_, request_).minimum);
    if (choice_.driver && !is_kept && !request_.target.has_windows_driver()) {
      return choice_.driver->branch;
    }
    if (running) {
      return *running;
    }
    if (const auto usual =
            choose_driver(catalog_, capabilities_, needed_driver(catalog_, request_).recommended)) {
      return usual->packages->branch;
    }
    return catalog_.driver_packages().front().branch;
  }

  /// Where NVIDIA's installer cannot start, a CUDA that the repository lacks gives way to its first one.
  [[nodiscard]] ToolkitChoice installable_toolkit() const {
    ToolkitChoice usual = choose_toolkit(catalog_, request_, final_driver());
    const Strings system_and_series = words(catalog_.tool("no-installer", {}).value);
    const Version first = Version::of(system_and_series.at(1));
    if (!has(repository_.systems, system_and_series.at(0)) || !request_.cuda.is_any() ||
        usual.toolkit == nullptr || usual.toolkit->version >= first) {
      return usual;
    }
    SystemRequest pinned = request_;
    pinned.cuda = Range::of(first.text());
    const ToolkitChoice packaged = choose_toolkit(catalog_, pinned, final_driver());
    return packaged.fault.empty() ? packaged : usual;
  }

  void add_cuda() {
    const ToolkitChoice chosen = installable_toolkit();
    const ComponentPackage* toolkit = chosen.toolkit;
    const ComponentPackage* cudnn = chosen.cudnn;
    choice_.no_cuda = chosen.fault;
    if (toolkit == nullptr || cudnn == nullptr) {
      return;
    }
    const ComponentPackage* package = newest_offer(
        catalog_, platform_, CudaSource::Packages, Component::Cuda,
        [&](const ComponentPackage& offer) { return offer.version.same_series(toolkit->version); });
    const SystemPackages* names = packages_for(catalog_, "cudnn", choice_.manager, cudnn->version);
    const auto filled = [&](const std::string& text) {
      return replace_all(replace_all(text, "{cuda}", toolkit->version.first(1).text()), "{version}",
                         cudnn->version.text());
    };
    CudaPlan plan{.version = toolkit->version,
                  .installer_options = toolkit->packages,
                  .installer = required_download(toolkit->download, "CUDA " + toolkit->version.text()),
                  .installer_library = catalog_.installer_library(toolkit->version),
                  .installer_package = package_names(catalog_, "cuda-installer", choice_.manager).at(0),
                  .cudnn = cudnn->version,
                  .cudnn_archive = required_download(cudnn->download, "cuDNN " + cudnn->version.text())};
    if (package != nullptr) {
      plan.package = package->packages.at(0);
    }
    if (names != nullptr) {
      plan.cudnn_packages = texts_of(names->packages, filled);
      plan.cudnn_release = filled(names->release);
    }
    choice_.cuda = std::move(plan);
  }

  const Catalog& catalog_;
  const SystemRequest& request_;
  const Repository& repository_;
  Platform platform_;
  std::vector<Version> capabilities_;
  SystemChoice choice_;
};

}  // namespace

SystemPlan plan_system(const Catalog& catalog, const SystemRequest& request) {
  if (request.target.kind() == OsKind::Windows) {
    return {.request = request, .windows = plan_windows_system(catalog, request)};
  }
  const auto download = [&](const char* tool) {
    return required_download(catalog.tool(tool, {}).download, tool);
  };
  const Strings nvcc_limits = words(catalog.tool("nvcc-glibc", {}).value);
  SystemPlan plan{
      .request = request,
      .arch = request.target.platform().arch,
      .least_driver = SystemChooser::needed_driver(catalog, request).minimum,
      .driver_rules = driver_rules(catalog),
      .nvcc_glibc = Version::of(nvcc_limits.at(0)),
      .nvcc_cuda = Version::of(nvcc_limits.at(1)),
      .toolkit_repository = download("toolkit-repository"),
      .docker_repository = download("docker-repository"),
      .epel = download("epel"),
      .podman_cdi = catalog.since("podman", "cdi"),
      .podman_new_spec = catalog.since("podman", "reads-spec"),
      .licences = {catalog.tool("cuda-licence", {}).value, catalog.tool("cudnn-licence", {}).value}};
  for (const Repository& repository : catalog.repositories()) {
    const Strings systems = all_where(repository.systems, [&](const std::string& system) {
      return request.systems.empty() || has(request.systems, system);
    });
    if (!systems.empty()) {
      plan.choices.push_back(SystemChooser(catalog, request, repository).choose(systems));
    }
  }
  if (plan.choices.empty()) {
    const Strings known =
        texts_of(catalog.repositories(), [](const Repository& row) { return row.systems.front(); });
    throw Declined(
        "os-unsupported",
        {{"--system"},
         fmt::format("{} cannot be provisioned", listed(request.systems)),
         fmt::format("use {}, a relative of those RHELs, or one of them under WSL2. --prefix works on any "
                     "Linux",
                     join(known, ", "))});
  }
  return plan;
}

}  // namespace cudaplan
