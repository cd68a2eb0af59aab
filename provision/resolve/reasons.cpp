#include "resolve/reasons.hpp"

#include <fmt/core.h>

#include "resolve/packages.hpp"

namespace cudaplan {
namespace {

class Explainer {
 public:
  Explainer(Stack& stack, const Question& question, const Choice& choice)
      : stack_(stack),
        question_(question),
        profile_(question.profile),
        choice_(choice),
        option_(choice.option),
        build_(*choice.option.build) {}

  void explain() {
    explain_framework();
    explain_python();
    if (!option_.cuda) {
      add("cuda", "CUDA", "none", "you asked for a CPU build", build_.source);
      warn("cpu-only", "This is a CPU build. It will not use a GPU.");
    } else if (build_.delivery == Delivery::Carried) {
      explain_carried(*option_.cuda);
    } else {
      explain_toolkit(*option_.cuda);
    }
    if (option_.nvcc) {
      add("nvcc", "nvcc", option_.nvcc->version.text(), "the compiler of this CUDA; " + origin(*option_.nvcc),
          source_of(*option_.nvcc));
    }
    explain_packages();
    warn_of_executable_stack();
    warn_of_evidence();
  }

 private:
  void add(const char* subject, std::string name, std::string version, std::string text,
           std::string_view keys) {
    stack_.reasons.push_back(
        {subject, std::move(name), std::move(version), std::move(text), question_.catalog.citation(keys)});
  }

  void warn(const char* code, std::string text) {
    add_unique(stack_.warnings, Warning{code, std::move(text)});
  }

  [[nodiscard]] std::string source_of(const Pick& pick) const {
    if (pick.offer != nullptr) {
      return pick.offer->source;
    }
    return option_.image != nullptr ? option_.image->source : build_.source;
  }

  [[nodiscard]] std::string origin(const Pick& pick) const {
    switch (pick.from) {
      case CudaSource::Wheels:
        return "installed as pip wheels";
      case CudaSource::Conda:
        return "installed from " + stack_.conda_channel;
      case CudaSource::Archives:
        return "downloaded from NVIDIA";
      case CudaSource::Image:
        return "in the image " + stack_.base_image;
      case CudaSource::Packages:
        return "from NVIDIA's system packages";
      case CudaSource::Existing:
        break;
    }
    return "the host's own";
  }

  void explain_framework() {
    const auto named = question_.request.versions.named();
    std::string why = "the newest release";
    if (named) {
      why = named->size() > 2 ? "the release that you named" : fmt::format("the newest {}.x", named->text());
    } else if (!question_.request.versions.is_any()) {
      why += " in " + question_.request.versions.text();
    }
    if (!choice_.newer_release.empty()) {
      why += " that fits; " + choice_.newer_release;
    }
    add("framework", question_.framework.title, build_.version.text(), why, build_.source);
  }

  void explain_python() {
    std::string why = "the newest that this release has wheels for";
    const auto pythons = question_.catalog.pythons();
    const auto is_newer = [&](const PythonRelease& python) {
      return python.version > option_.python && build_.python.contains(python.version) &&
             profile_.python.admits(python.version);
    };
    if (profile_.python.named() && profile_.python.named()->size() > 1) {
      why = "you pinned it, and this release has wheels for " + option_.python.series().text();
    } else if (const PythonRelease* newer = first_where(pythons, is_newer)) {
      why = build_.companion_python.contains(newer->version)
                ? fmt::format("{} fits too, but is so new that other packages may lack wheels",
                              newer->version.text())
                : fmt::format("the newest that {} have wheels for", listed(question_.framework.companions));
    } else if (!profile_.python.is_any()) {
      why += " in " + profile_.python.text();
    }
    add("python", "Python", option_.python.text(), why, build_.source);
  }

  void explain_carried(const Pick& cuda) {
    std::string why = build_.is_default ? "the default build" : "the newest build that fits";
    if (!profile_.cuda.is_any() || !question_.request.variant.empty()) {
      why = "the build that you pinned";
    } else if (!choice_.default_build.empty()) {
      why = fmt::format("the {} build ({})", build_.variant, choice_.default_build);
    }
    add("cuda", "CUDA", cuda.version.text(), why + "; its wheels carry CUDA, so the host needs only a driver",
        build_.source);
    add("cudnn", "cuDNN", option_.cudnn ? option_.cudnn->version.text() : "unknown", "comes with that build",
        build_.source);
    if (!option_.cudnn && !profile_.cudnn.is_any()) {
      warn("unknown-cudnn",
           fmt::format("The catalog does not know which cuDNN {} carries, so it may not be {}.",
                       question_.label(build_), profile_.cudnn.text()));
    }
  }

  void explain_toolkit(const Pick& cuda) {
    const std::string built = build_.cuda.series().text();
    std::string why = "the release was built for " + built;
    if (!option_.has_tested_cuda()) {
      why = fmt::format(
          "{}; the release was built for {}, whose library names it keeps",
          profile_.cuda.is_any() ? "the nearest that suits the GPU and the source" : "you pinned it", built);
      warn("untested-cuda",
           fmt::format("{} was built and tested with CUDA {}. It runs on {} through NVIDIA's "
                       "minor-version compatibility.",
                       question_.release(build_), built, cuda.version.series().text()));
    }
    add("cuda", "CUDA", cuda.version.text(), why + "; " + origin(cuda),
        build_.source + " " + source_of(cuda));
    if (!option_.cudnn || !build_.cudnn) {
      return;
    }
    const Pick& cudnn = *option_.cudnn;
    const std::string tested = build_.cudnn->series().text();
    why = "the release was built with " + tested;
    if (!option_.has_tested_cudnn()) {
      why = fmt::format("{}; the release accepts {} and later {}.x",
                        profile_.cudnn.is_any() ? "the nearest on offer that fits" : "you pinned it", tested,
                        cudnn.version[0]);
    }
    add("cudnn", "cuDNN", cudnn.version.text(), why + "; " + origin(cudnn),
        build_.source + " " + source_of(cudnn));
    if (!option_.has_documented_cudnn() && option_.image == nullptr) {
      warn("untested-cudnn",
           fmt::format("NVIDIA does not list CUDA {} for cuDNN {}, though the library names match.",
                       cuda.version.series().text(), cudnn.version.first(3).text()));
    }
  }

  void explain_packages() {
    for (const std::string& name : wanted_companions(question_)) {
      if (const std::string* companion = companion_of(build_, name)) {
        add("pin", name, companion->substr(name.size() + 2), "the one built for " + question_.label(build_),
            build_.source);
      } else {
        warn("unknown-companion",
             fmt::format("The catalog does not know which {} goes with {}. pip chooses one, and it "
                         "may not load.",
                         name, question_.label(build_)));
      }
    }
    for (const Pin* pin : pins_for(question_, build_)) {
      const size_t name_size = Requirement::of(pin->requirement).name.size();
      const std::string versions = pin->requirement.substr(name_size);
      add("pin", pin->requirement.substr(0, name_size), versions.empty() ? "any" : versions, pin->why,
          pin->source);
    }
  }

  void warn_of_executable_stack() {
    if (!has(build_.traits, "execstack")) {
      return;
    }
    const Version strict = Version::of(question_.catalog.tool("execstack-glibc", {}).value);
    const auto is_strict = [&](const Target& target) { return target.glibc().value_or(strict) >= strict; };
    if (first_where(question_.targets, is_strict) != nullptr) {
      warn("executable-stack",
           fmt::format(
               "On glibc {} or later {} loads only with GLIBC_TUNABLES=glibc.rtld.execstack=2, which makes "
               "the stack executable. The bash script's activation sets it there.",
               strict.text(), question_.release(build_)));
    }
  }

  void warn_of_evidence() {
    if (build_.evidence == Evidence::Inferred) {
      warn("inferred-data",
           fmt::format("The catalog infers what it says of {} on {} from neighbouring builds.",
                       question_.label(build_), build_.platform.text()));
    }
    for (const auto* pick : {&option_.cuda, &option_.cudnn, &option_.nvcc}) {
      const Offer* offer = *pick ? (*pick)->offer : nullptr;
      if (offer != nullptr && offer->evidence == Evidence::Inferred) {
        warn("inferred-data",
             fmt::format("The catalog has not confirmed that {} exists for {}.",
                         offer->download ? offer->download->path : join(offer->packages, " "),
                         build_.platform.text()));
      }
    }
    if (option_.image != nullptr && option_.image->status == ImageTag::Status::EndOfLife) {
      warn("image-end-of-life",
           fmt::format("NVIDIA has marked {} for deletion. Keep a copy, or use cuda_source auto.",
                       stack_.base_image));
    }
  }

  Stack& stack_;
  const Question& question_;
  const Profile& profile_;
  const Choice& choice_;
  const Option& option_;
  const Build& build_;
};

}  // namespace

void explain_choice(Stack& stack, const Question& question, const Choice& choice) {
  Explainer(stack, question, choice).explain();
}

}  // namespace cudaplan
