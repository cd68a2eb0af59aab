#include "resolve/search.hpp"

#include <fmt/core.h>

#include <tuple>

#include "resolve/packages.hpp"
#include "resolve/supply.hpp"

namespace cudaplan {
namespace {

/// Keeps the conflict that got furthest.
class Rejections {
 public:
  /// Of equals the first stands, and `merge` adds the facts of a later one to it.
  void add(Conflict conflict, bool merge) {
    if (!furthest_ || conflict.stage > furthest_->stage) {
      furthest_ = std::move(conflict);
    } else if (merge && conflict.stage == furthest_->stage) {
      for (std::string& fact : conflict.facts) {
        add_unique(furthest_->facts, std::move(fact));
      }
    }
  }

  [[nodiscard]] Conflict furthest() const { return furthest_.value_or(Conflict()); }

 private:
  std::optional<Conflict> furthest_;
};

Needs needs_of(const Question& question, const Option& option) {
  const Build& build = *option.build;
  Needs needs{.build = question.label(build), .glibc = build.glibc};
  for (const auto* pick : {&option.cuda, &option.cudnn, &option.nvcc}) {
    if (*pick && (*pick)->offer != nullptr) {
      needs.glibc = std::max(needs.glibc, (*pick)->offer->glibc);
    }
  }
  if (question.platform.os == OsFamily::Linux) {
    needs.glibc =
        std::max(needs.glibc, {Version::of(question.catalog.tool("conda-glibc", question.platform).value)});
  }
  if (option.image != nullptr) {
    needs.glibc.reset();  // The image brings its own.
    needs.in_cuda_image = true;
  }
  if (!option.cuda) {
    return needs;
  }
  needs.gpu = true;
  needs.kernels = build.kernels;
  needs.built_cuda = build.cuda;
  needs.cuda = option.cuda->version;
  needs.oldest_capability = needs.certain_capability = question.catalog.cuda(needs.cuda).oldest_capability;
  needs.limited_by = "CUDA " + needs.cuda.series().text();
  if (option.cudnn) {
    needs.cudnn = option.cudnn->version;
    if (const auto* cudnn = option.cudnn_release;
        cudnn != nullptr && cudnn->certain_capability > needs.certain_capability) {
      needs.oldest_capability = std::max(needs.oldest_capability, cudnn->oldest_capability);
      needs.certain_capability = cudnn->certain_capability;
      needs.limited_by = "cuDNN " + option.cudnn->version.series().text();
    }
  }
  return needs;
}

bool image_runs_build(const Question& question, const Option& option) {
  if (option.image == nullptr || !option.build->glibc) {
    return true;
  }
  const auto systems = question.catalog.systems();
  const Os* os = first_where(systems, [&](const Os& row) { return row.id == option.image->os; });
  return os != nullptr && os->glibc >= option.build->glibc;
}

/// Lower is better.
auto rank(const Option& option) {
  const Fit& fit = option.fit;
  const bool carried = option.build->delivery == Delivery::Carried;
  const Pick cuda = option.cuda.value_or(Pick());
  const Pick compiler = option.nvcc.value_or(cuda);
  const auto number = [](const Version& version, size_t index) { return static_cast<int>(version[index]); };
  // Among builds take the newest CUDA; among toolkits for one build, the nearest to its own.
  const int series = (number(cuda.version, 0) * 100 + number(cuda.version, 1)) * (carried ? -1 : 1);
  const bool mixed = option.cudnn && option.cudnn->from != cuda.from;
  const bool retiring = option.image != nullptr && option.image->status != ImageTag::Status::Exists;
  const Version image_os =
      option.image != nullptr
          ? Version::of(option.image->os.substr(option.image->os.find_first_of("0123456789")))
          : Version();
  return std::tuple(fit.kernels, fit.libraries_predate_gpu, fit.minor_compatibility,
                    carried && fit.toolkit_predates_gpu, !option.build->is_default, !option.has_tested_cuda(),
                    !option.has_documented_cudnn(), cuda.from >= CudaSource::Archives, mixed,
                    !option.has_tested_cudnn(), series, cuda.from, compiler.from, retiring,
                    cuda.version != option.build->cuda, -number(compiler.version, 2),
                    -number(cuda.version, 2), -number(image_os, 0));
}

OrConflict<Option> best_option(const Question& question, const Build& build) {
  if (auto conflict = check_requirements(question, build)) {
    return *conflict;
  }
  auto supplied = supply_options(question, build);
  if (auto* conflict = std::get_if<Conflict>(&supplied)) {
    return std::move(*conflict);
  }
  auto python = choose_python(question, build);
  if (auto* conflict = std::get_if<Conflict>(&python)) {
    return std::move(*conflict);
  }
  Rejections rejections;
  Option* best = nullptr;
  for (Option& option : std::get<std::vector<Option>>(supplied)) {
    if (!image_runs_build(question, option)) {
      rejections.add(
          {Stage::Cuda,
           ConflictCode::CudaUnsupported,
           {fmt::format("The glibc of NVIDIA's CUDA images is too old for {}.", question.label(build))}},
          false);
      continue;
    }
    option.python = std::get<Version>(python);
    option.needs = needs_of(question, option);
    auto fit = fit_hosts(question.catalog, option.needs, question.targets);
    if (auto* conflict = std::get_if<Conflict>(&fit)) {
      rejections.add(std::move(*conflict), false);
      continue;
    }
    option.fit = std::get<Fit>(fit);
    if (best == nullptr || rank(option) < rank(*best)) {
      best = &option;
    }
  }
  if (best == nullptr) {
    return rejections.furthest();
  }
  return std::move(*best);
}

/// Why a release has no build for the platform, or none of the variant that was named.
Conflict no_build(const Question& question, const Version& release) {
  const std::string title = question.framework.title + " " + release.text();
  Strings variants;
  std::optional<Version> last_with_gpu;
  for (const Build& build : question.catalog.builds(question.framework)) {
    if (build.platform == question.platform && build.delivery != Delivery::Cpu) {
      last_with_gpu = build.version;
      if (build.version == release) {
        variants.push_back(build.variant);
      }
    }
  }
  if (!variants.empty() && !question.wants_cpu()) {
    return {Stage::Cuda,
            ConflictCode::CudaUnsupported,
            {fmt::format("The catalog has no build {}+{}, only {}.", title, question.request.variant,
                         listed(variants))}};
  }
  const bool windows = question.platform.os == OsFamily::Windows && question.platform.arch == Arch::X86_64;
  const std::string where = windows ? "native Windows" : question.platform.text();
  Strings facts{fmt::format("The catalog has no {} build of {} for {}.", question.wants_cpu() ? "CPU" : "GPU",
                            title, where)};
  if (!question.wants_cpu() && last_with_gpu && *last_with_gpu < release) {
    facts.push_back(
        fmt::format("The last that it has is {}. PyPI's later wheels install, and then run on the CPU.",
                    last_with_gpu->text()));
  }
  return {Stage::Platform, ConflictCode::OsUnsupported, facts};
}

std::string why_default_lost(const Option& chosen, const Option& usual) {
  if (chosen.fit.kernels < usual.fit.kernels) {
    return "has no kernels for your GPU";
  }
  return chosen.fit.minor_compatibility != usual.fit.minor_compatibility &&
                 chosen.fit.libraries_predate_gpu == usual.fit.libraries_predate_gpu
             ? "needs a newer driver for all its features"
             : "predates your GPU";
}

std::string why_rejected(const Conflict& conflict) {
  switch (conflict.stage) {
    case Stage::Version:
    case Stage::Platform:
      return "has no such build for this platform in the catalog";
    case Stage::Requirements:
      return "does not fit your packages";
    case Stage::Cuda:
      return "does not fit your CUDA setting";
    case Stage::Cudnn:
      return "needs another cuDNN";
    case Stage::Python:
      return "has no wheel for your Python";
    case Stage::Glibc:
      return "needs a newer glibc";
    case Stage::Gpu:
      return "does not run on your GPU";
    case Stage::Driver:
      break;
  }
  return "needs a newer driver";
}

OrConflict<Choice> best_build(const Question& question, const Version& release) {
  std::vector<const Build*> builds;
  for (const Build& build : question.catalog.builds(question.framework)) {
    const bool named =
        question.wants_cpu() || question.request.variant.empty() || question.request.variant == build.variant;
    if (build.version == release && build.platform == question.platform && named &&
        question.wants_cpu() == (build.delivery == Delivery::Cpu)) {
      builds.insert(build.is_default ? builds.begin() : builds.end(), &build);
    }
  }
  if (builds.empty()) {
    return no_build(question, release);
  }
  Rejections rejections;
  std::optional<Option> best;
  std::string default_lost;
  for (const Build* build : builds) {
    auto result = best_option(question, *build);
    if (auto* conflict = std::get_if<Conflict>(&result)) {
      default_lost = build->is_default ? why_rejected(*conflict) : default_lost;
      const bool differs_by_build = conflict->stage != Stage::Glibc;
      rejections.add(std::move(*conflict), differs_by_build);
    } else if (auto& option = std::get<Option>(result); !best || rank(option) < rank(*best)) {
      default_lost = best && best->build->is_default ? why_default_lost(option, *best) : default_lost;
      best = std::move(option);
    }
  }
  if (!best) {
    return rejections.furthest();
  }
  return Choice{
      std::move(*best), "",
      default_lost.empty() ? "" : fmt::format("the default, {}, {}", builds.front()->variant, default_lost)};
}

Conflict unknown_version(const Question& question, const std::vector<Version>& releases) {
  const std::string& title = question.framework.title;
  if (releases.empty()) {
    return {Stage::Version,
            ConflictCode::UnknownVersion,
            {fmt::format("The catalog has no releases of {}.", title)}};
  }
  return {Stage::Version,
          ConflictCode::UnknownVersion,
          {fmt::format("The catalog has no {} {}.", title, question.request.versions.text()),
           fmt::format("Its releases run from {} to {}.", releases.front().text(), releases.back().text())}};
}

OrConflict<std::vector<Choice>> try_release(std::span<const Question> questions, const Version& release) {
  std::vector<Choice> choices;
  for (const Question& question : questions) {
    auto result = best_build(question, release);
    if (auto* conflict = std::get_if<Conflict>(&result)) {
      return std::move(*conflict);
    }
    choices.push_back(std::get<Choice>(std::move(result)));
  }
  return choices;
}

}  // namespace

std::vector<Version> releases_of(const Catalog& catalog, const Framework& framework) {
  std::vector<Version> releases;
  for (const Build& build : catalog.builds(framework)) {
    if (releases.empty() || releases.back() != build.version) {
      releases.push_back(build.version);
    }
  }
  return releases;
}

OrConflict<std::vector<Choice>> search(std::span<const Question> questions) {
  const Question& first = questions.front();
  const std::vector<Version> releases = releases_of(first.catalog, first.framework);
  std::vector<Version> matching;
  std::copy_if(releases.rbegin(), releases.rend(), std::back_inserter(matching),
               [&](const Version& release) { return first.request.versions.contains(release); });
  if (matching.empty()) {
    return unknown_version(first, releases);
  }
  Rejections rejections;
  std::string newest_lost;
  for (const Version& release : matching) {
    auto result = try_release(questions, release);
    if (auto* choices = std::get_if<std::vector<Choice>>(&result)) {
      // Some very old releases still carry PTX. That is no way round newer ones that lack the kernels.
      const auto is_long_shot = [](const Choice& choice) { return choice.option.fit.is_long_shot(); };
      if (rejections.furthest().stage >= Stage::Gpu && first_where(*choices, is_long_shot) != nullptr) {
        continue;
      }
      for (Choice& choice : *choices) {
        choice.newer_release = newest_lost;
      }
      return result;
    }
    auto& conflict = std::get<Conflict>(result);
    if (newest_lost.empty()) {
      newest_lost = fmt::format("{} {}", release.text(), why_rejected(conflict));
    }
    rejections.add(std::move(conflict), false);
  }
  Conflict conflict = rejections.furthest();
  if (!matching.front().same_series(matching.back())) {
    conflict.facts.push_back(fmt::format("No other release from {} to {} fits either.",
                                         matching.back().text(), matching.front().text()));
  }
  return conflict;
}

}  // namespace cudaplan
