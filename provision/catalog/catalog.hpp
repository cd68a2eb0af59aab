#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "catalog/overlay.hpp"
#include "catalog/rows.hpp"

namespace cudaplan {

struct KnownExtension;
struct ExtensionRelease;
struct DriverPackages;
struct Repository;
struct SystemPackages;
struct OriginSign;
struct VirtualGpus;
struct SupportEnd;
struct CompatOffer;

/// The compatibility data. A table is parsed when it is first asked for, so a run pays only for what it
/// reads. Rows live as long as the catalog. Threads may share it.
class Catalog {
 public:
  /// Gives the text of a table, such as "cuda.tsv". The text must outlive the catalog.
  using TableSource = std::function<std::string_view(const std::string& name)>;

  /// The tables that are built into the binary.
  static std::string_view built_in(const std::string& name);

  Catalog() : Catalog(built_in) {}
  explicit Catalog(TableSource source, std::vector<Overlay> overlays = {});

  /// The day on which the data was last brought up to date: "2026-12-26".
  std::string date() const;
  /// Visits a table's rows as text.
  void read(const std::string& table, const std::function<void(const Row&)>& visit) const {
    read_overlaid(table, source_(table), overlays_, visit);
  }
  const std::vector<Overlay>& overlays() const { return overlays_; }

  // Whole tables. Those with versions are in ascending order.
  std::span<const Framework> frameworks() const;
  const std::vector<Version>& releases(const Framework& framework) const;
  /// With a release, only its builds.
  std::span<const Build> builds(const Framework& framework, const std::optional<Version>& release = {}) const;
  std::span<const Pin> pins() const;
  std::span<const FieldReport> field_reports() const;
  std::span<const PythonRelease> pythons() const;
  std::span<const ReleaseDate> release_dates() const;
  std::span<const KnownPackage> known_packages() const;
  /// extensions.hpp has the rows of these two, and their look-ups.
  std::span<const KnownExtension> extensions() const;
  std::span<const ExtensionRelease> extension_releases() const;
  std::span<const SystemNeed> system_needs() const;
  std::span<const CudaRelease> cuda_releases() const;
  std::span<const LibraryNames> library_names() const;
  std::span<const CudnnRelease> cudnn_releases() const;
  /// With a CUDA, only those for its major.
  std::span<const ComponentPackage> packages(const Version& cuda = {}) const;
  std::span<const Manifest> manifests() const;
  std::span<const ToolkitComponent> components() const;
  std::span<const ToolkitComponent> installer_parts() const;
  std::span<const LongestPath> longest_paths() const;
  std::span<const DriverBranch> driver_branches() const;
  /// servers.hpp has the rows of these seven, and their look-ups.
  std::span<const DriverPackages> driver_packages() const;  // The best first.
  std::span<const Repository> repositories() const;
  std::span<const SystemPackages> system_packages() const;
  std::span<const OriginSign> origin_signs() const;
  std::span<const VirtualGpus> virtual_gpus() const;
  std::span<const SupportEnd> support_ends() const;
  std::span<const CompatOffer> compat_offers() const;
  std::span<const ContainerFeature> container_features() const;
  std::span<const Advisory> advisories() const;
  std::span<const Generation> generations() const;
  std::span<const GpuModel> gpus() const;
  std::span<const Os> systems() const;
  std::span<const ImageTag> images() const;
  std::span<const Tool> tools() const;

  // Look-ups. Those that return a reference throw std::out_of_range when the catalog lacks the row.
  const Framework& framework(std::string_view name) const;
  /// A build from the package index that this text names, or null.
  const Build* build_at_index(const Framework& framework, std::string_view text) const;
  /// Of a framework's release, or of a series of "python". One that the table lacks takes the day of the next
  /// that it has, or else the catalog's own.
  Date released(std::string_view name, const Version& version) const;
  /// The release itself, or the newest of a series such as 12.4.
  const CudaRelease& cuda(const Version& version) const;
  const LibraryNames& libraries(const Version& cuda, OsFamily os) const;
  /// The newest cuDNN release up to `version` that was built for this CUDA, or null.
  const CudnnRelease* cudnn(const Version& version, const Version& cuda) const;
  /// The branch that a Linux or Windows driver belongs to; null when it is older than all.
  const DriverBranch* branch_of(const Version& driver) const;
  /// The first branch that supports every feature of a CUDA series.
  const DriverBranch& first_branch(const Version& cuda) const;
  const Generation& generation(const Version& capability) const;
  /// The first version of a program that has a feature of containers.tsv.
  const Version& since(std::string_view program, std::string_view feature) const;
  /// The row of NVIDIA's CUDA image, on any registry. Null for any other image.
  const ImageTag* image(const std::string& name) const;
  /// The tag, when the image is NVIDIA's CUDA image, whether or not the catalog has it.
  std::optional<std::string> cuda_tag(const std::string& image) const;
  const Tool& tool(std::string_view name, const Platform& platform) const;
  /// The library without which NVIDIA's installer for this CUDA does not start. Empty if it needs none.
  std::string installer_library(const Version& cuda) const;
  /// Whether the framework has builds under this package's name, and all are for the CPU.
  bool is_cpu_package(const Framework& framework, const std::string& name) const;
  /// Whether a name matches one of the patterns in a row of tools.tsv.
  bool lists(std::string_view row, std::string_view name) const;
  /// Whether that cuDNN for Windows may look for zlibwapi.dll, which it does not bring.
  bool needs_zlib(const Version& cudnn) const;
  /// The full citations for a row's source keys.
  std::string citation(std::string_view keys) const;

 private:
  struct Loaded;
  struct BuildTable;

  const BuildTable& build_table(const Framework& framework) const;
  Build parse_build(const Row& row) const;
  /// Empty for an empty URL.
  std::optional<Download> download(std::string_view url, std::string checksum) const;

  TableSource source_;
  std::vector<Overlay> overlays_;
  std::shared_ptr<Loaded> loaded_;
};

}  // namespace cudaplan
