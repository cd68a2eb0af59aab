#include "catalog/catalog.hpp"

#include <stdexcept>

#include "formats/pattern.hpp"

namespace cudaplan {
namespace {

template <typename T, typename Predicate>
const T* last_where(std::span<const T> rows, Predicate predicate) {
  const auto found = std::find_if(rows.rbegin(), rows.rend(), predicate);
  if (found == rows.rend()) {
    return nullptr;
  }
  return &*found;
}

template <typename T>
const T& required(const T* row, std::string_view table, std::string_view key) {
  if (row == nullptr) {
    throw std::out_of_range("the catalog's " + std::string(table) + " has no row for " + std::string(key) +
                            "; 'cudaplan catalog verify' lists such gaps");
  }
  return *row;
}

}  // namespace

const Framework& Catalog::framework(std::string_view name) const {
  return required(last_where(frameworks(), [&](const Framework& row) { return row.name == name; }),
                  "frameworks.tsv", name);
}

const Build* Catalog::build_at_index(const Framework& framework, std::string_view text) const {
  return last_where(builds(framework), [&](const Build& build) {
    if (!build.index) {
      return false;
    }
    const std::string url = build.index->url();
    const size_t at = text.find(url);
    return at != std::string_view::npos && !made_of(text.substr(at + url.size(), 1), "");
  });
}

bool Catalog::is_cpu_package(const Framework& framework, const std::string& name) const {
  std::vector<Delivery> deliveries;
  for (const Build& build : builds(framework)) {
    if (build.package.starts_with(name + "=")) {
      add_unique(deliveries, build.delivery);
    }
  }
  return deliveries == std::vector{Delivery::Cpu};
}

bool Catalog::lists(std::string_view row, std::string_view name) const {
  return matches(R"(\A(?:)" + join(words(tool(row, {}).value), "|") + R"()\z)", name);
}

Date Catalog::released(std::string_view name, const Version& version) const {
  const ReleaseDate* next = nullptr;
  for (const ReleaseDate& row : release_dates()) {
    if (row.name == name && row.version >= version && (next == nullptr || row.version < next->version)) {
      next = &row;
    }
  }
  if (next == nullptr) {
    return Date::of(date());
  }
  return next->date;
}

const CudaRelease& Catalog::cuda(const Version& version) const {
  const auto matches = [&](const CudaRelease& row) {
    return std::is_eq(row.version.compare(version, version.size()));
  };
  return required(last_where(cuda_releases(), matches), "cuda.tsv", version.text());
}

const LibraryNames& Catalog::libraries(const Version& cuda, OsFamily os) const {
  const auto matches = [&](const LibraryNames& row) { return row.os == os && row.cuda.same_series(cuda); };
  return required(last_where(library_names(), matches), "libraries.tsv", cuda.text());
}

const CudnnRelease* Catalog::cudnn(const Version& version, const Version& cuda) const {
  return last_where(cudnn_releases(), [&](const CudnnRelease& row) {
    return row.version.same_major(version) && std::is_lteq(row.version.compare(version, version.size())) &&
           row.cuda.same_major(cuda) && std::is_lteq(row.cuda.compare(cuda, 2));
  });
}

const DriverBranch* Catalog::branch_of(const Version& driver) const {
  return last_where(driver_branches(), [&](const DriverBranch& row) { return row.branch[0] <= driver[0]; });
}

const DriverBranch& Catalog::first_branch(const Version& cuda) const {
  const auto rows = driver_branches();
  const auto supports = [&](const DriverBranch& row) {
    return std::is_gteq(row.newest_cuda.compare(cuda, 2));
  };
  return required(first_where(rows, supports), "drivers.tsv", cuda.text());
}

const Generation& Catalog::generation(const Version& capability) const {
  const auto matches = [&](const Generation& row) { return row.capability == capability; };
  return required(last_where(generations(), matches), "generations.tsv", capability.text());
}

const Version& Catalog::since(std::string_view program, std::string_view feature) const {
  const auto matches = [&](const ContainerFeature& row) {
    return row.program == program && row.feature == feature;
  };
  return required(last_where(container_features(), matches), "containers.tsv", feature).since;
}

std::optional<std::string> Catalog::cuda_tag(const std::string& image) const {
  const std::string name = "/" + tool("cuda-image", {}).value + ":";
  const std::string path = "/" + image.substr(0, image.find('@'));
  const size_t at = path.find(name);
  if (at == std::string::npos) {
    return std::nullopt;
  }
  return path.substr(at + name.size());
}

const ImageTag* Catalog::image(const std::string& name) const {
  const auto tag = cuda_tag(name);
  if (!tag) {
    return nullptr;
  }
  return last_where(images(), [&](const ImageTag& row) { return row.tag == *tag; });
}

bool Catalog::needs_zlib(const Version& cudnn) const {
  const Version first = Version::of(tool("zlib-first-cudnn", {}).value);
  return cudnn.same_major(first) && cudnn >= first;
}

const Tool& Catalog::tool(std::string_view name, const Platform& platform) const {
  const auto matches = [&](const Tool& row) {
    return row.name == name && (row.platforms.empty() || has(row.platforms, platform.text()));
  };
  return required(last_where(tools(), matches), "tools.tsv", name);
}

std::string Catalog::installer_library(const Version& cuda) const {
  const Strings library_and_first_cuda = words(tool("installer-library", {}).value);
  if (cuda < Version::of(library_and_first_cuda.at(1))) {
    return {};
  }
  return library_and_first_cuda.at(0);
}

}  // namespace cudaplan
