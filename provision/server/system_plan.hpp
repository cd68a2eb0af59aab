#pragma once

#include "catalog/servers.hpp"
#include "host/containers.hpp"
#include "lock/lock.hpp"

namespace cudaplan {

enum class SystemPart { Driver, Cuda, Engine, ContainerToolkit };

constexpr auto spellings(SystemPart /*tag*/) {
  return std::array{"driver", "cuda", "engine", "container-toolkit"};
}

/// What an administrator asks for.
struct SystemRequest {
  std::vector<SystemPart> parts;
  Target target;  // With the driver that runs now.
  /// Ids of systems.tsv. With none, the script serves every system that NVIDIA has a repository for.
  Strings systems;
  std::optional<Version> branch;
  std::optional<DriverOrigin> driver_from;  // Nvidia or Distribution.
  std::optional<EngineKind> engine;
  Range cuda;
  Range cudnn;
  std::optional<DriverRange> driver;  // What a profile's stack needs.
  Strings packages;                   // The profile's own.
  std::optional<HostRequirements> needs;
  bool compiles = true;
  bool carries_cudnn = false;  // The framework brings its own.

  [[nodiscard]] bool wants(SystemPart part) const { return has(parts, part); }
};

struct DriverPlan {
  Version branch;
  ModuleFlavor module = ModuleFlavor::Open;
  std::string package;   // In NVIDIA's repository. Empty when only the distribution has the branch.
  std::string selector;  // apt's pinning package or dnf's module stream, where one chooses the branch.
};

/// What the script needs to judge a host's GPUs, and the driver that it finds there.
struct DriverRules {
  std::vector<OriginSign> origin_signs;
  std::string parts;  // A pattern for the lines "NAME VERSION" of a driver's packages.
  std::string names;  // A pattern for the names that NVIDIA's repository and a distribution both have.
  std::string nvidia_label;
  /// Ranges of PCI device ids, as "1b00-1db8", under "FIRST-BRANCH LAST-BRANCH MODULE".
  std::map<std::string, Strings> gpu_ids;
  std::vector<VirtualGpus> virtual_gpus;
  std::vector<SystemPackages> packages;
};

struct CudaPlan {
  Version version;
  std::string package;
  Strings installer_options;
  Download installer;
  std::string installer_library;  // Empty if the installer needs none.
  std::string installer_package;  // It has that library.
  Version cudnn;
  Strings cudnn_packages;
  std::string cudnn_release;
  Download cudnn_archive;
};

/// All that differs between the systems of one of NVIDIA's repositories and another's.
struct SystemChoice {
  Strings systems;
  std::string manager;  // "apt" or "dnf"
  Download setup;
  std::optional<DriverPlan> driver;
  std::string no_driver;  // Why NVIDIA's repository has none.
  std::optional<CudaPlan> cuda;
  std::string no_cuda;
  Strings docker_packages;
  Strings podman_packages;
};

struct WindowsSystemPlan {
  Version cuda;
  Download installer;
  Strings parts;
  Strings libraries;  // The DLLs that must load afterwards.
  DriverRange driver;
  std::optional<Version> bundled_driver;  // The installer's, where its name tells.
  Strings bundled_ids;                    // Ranges of the PCI device ids that it drives.
  bool with_cudnn = true;
  Version cudnn;                          // Of the archive.
  std::optional<Download> cudnn_archive;  // Empty where NVIDIA wants a login for it.
  Version oldest_cudnn;                   // For one that is there, or a zip of the user's.
  Version zlib_first_cudnn;
  std::string zlib_package;
  std::string conda_channel;
  Download micromamba;
  Download runtime;  // Visual C++. With no fixed checksum, its signature is checked.
  WindowsNeeds needs;
  std::vector<UnfitGpus> unfit;
  Strings licences;
};

/// The script looks at the machine when it runs, and does only what is missing.
struct SystemPlan {
  SystemRequest request;
  Arch arch = Arch::X86_64;
  Version least_driver;  // One that runs is kept from this version on.
  std::vector<SystemChoice> choices;
  DriverRules driver_rules;
  Version nvcc_glibc;  // From this glibc on, nvcc compiles only from the next CUDA on.
  Version nvcc_cuda;
  Download toolkit_repository;
  Download docker_repository;
  Download epel;
  Version podman_cdi;       // The first that takes a GPU.
  Version podman_new_spec;  // The first that reads what the toolkit writes by default.
  Strings licences;
  std::optional<WindowsSystemPlan> windows;  // Takes the place of every field but the request.
};

}  // namespace cudaplan
