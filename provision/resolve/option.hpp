#pragma once

#include "model/catalog.hpp"
#include "model/lock.hpp"
#include "resolve/host_fit.hpp"

namespace cudaplan {

/// One framework of a profile, for the targets that share a platform.
struct Question {
  const Catalog& catalog;
  const Profile& profile;
  const FrameworkRequest& request;
  const Framework& framework;
  Platform platform;
  std::vector<Target> targets;

  [[nodiscard]] bool wants_cpu() const { return profile.cpu_only || request.variant == "cpu"; }
  /// "PyTorch 2.5.1"
  [[nodiscard]] std::string release(const Build& build) const {
    return framework.title + " " + build.version.text();
  }
  /// "PyTorch 2.5.1+cu124", where the framework has a build for each CUDA.
  [[nodiscard]] std::string label(const Build& build) const {
    return release(build) + (build.delivery == Delivery::Carried ? "+" + build.variant : "");
  }
};

/// A component's version and source. `offer` is null when an image or the host supplies it.
struct Pick {
  CudaSource from = CudaSource::Wheels;
  Version version;
  const Offer* offer = nullptr;
};

/// A build together with everything that it would run on.
struct Option {
  const Build* build = nullptr;
  std::optional<Pick> cuda;
  std::optional<Pick> cudnn;
  std::optional<Pick> nvcc;
  const ImageTag* image = nullptr;
  const CudnnRelease* cudnn_release = nullptr;
  Version python;
  Needs needs;
  Fit fit;

  /// True when the toolkit is of the series that the framework was built and tested with.
  [[nodiscard]] bool has_tested_cuda() const { return !cuda || cuda->version.same_series(build->cuda); }
  [[nodiscard]] bool has_tested_cudnn() const {
    return !cudnn || !build->cudnn || cudnn->version.same_series(*build->cudnn);
  }
  /// True when NVIDIA documents this cuDNN for this toolkit.
  [[nodiscard]] bool has_documented_cudnn() const {
    return !cuda || cudnn_release == nullptr || build->delivery == Delivery::Carried ||
           cudnn_release->toolkits.contains(cuda->version);
  }
};

/// The option that won for one question, with what the reasons must say of those that lost.
struct Choice {
  Option option;
  std::string newer_release;  // Why the newest matching release was passed over, if it was.
  std::string default_build;  // Likewise for the release's default build.
};

}  // namespace cudaplan
