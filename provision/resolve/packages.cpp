#include "resolve/packages.hpp"

#include <fmt/core.h>

namespace cudaplan {
namespace {

Conflict clash(const Requirement& requirement, std::string fact) {
  const Position place{requirement.position.origin, requirement.position.line};
  return {Stage::Requirements,
          ConflictCode::FrameworksClash,
          {fmt::format("{} asks for {}.", to_string(place), requirement.text), std::move(fact)}};
}

/// Whether a user's requirement accepts one of ours, which names a single version.
bool accepts(const Requirement& requirement, const Requirement& ours, const Build& build) {
  const bool label_fits = requirement.label.empty() || requirement.label == build.variant;
  if (!requirement.versions) {
    return !contains(requirement.text, "://");  // A URL would replace ours. pip judges pre-releases.
  }
  return label_fits && (!ours.versions || requirement.versions->overlaps(*ours.versions));
}

}  // namespace

Strings wanted_companions(const Question& question) {
  Strings names;
  for (const Requirement& requirement : question.profile.requirements) {
    if (has(question.framework.companions, requirement.name)) {
      add_unique(names, requirement.name);
    }
  }
  return names;
}

const std::string* companion_of(const Build& build, std::string_view name) {
  return first_where(build.companions,
                     [&](const std::string& text) { return Requirement::of(text).name == name; });
}

std::vector<const Pin*> pins_for(const Question& question, const Build& build) {
  std::vector<const Pin*> pins;
  for (const Pin& pin : question.catalog.pins()) {
    if (pin.framework == question.framework.name && pin.versions.contains(build.version)) {
      pins.push_back(&pin);
    }
  }
  return pins;
}

std::optional<Conflict> check_requirements(const Question& question, const Build& build) {
  if (question.profile.requirements.empty()) {
    return std::nullopt;
  }
  const Requirement own = Requirement::of(build.package);
  std::vector<std::pair<Requirement, const Pin*>> pins;
  for (const Pin* pin : pins_for(question, build)) {
    pins.emplace_back(Requirement::of(pin->requirement), pin);
  }
  for (const Requirement& requirement : question.profile.requirements) {
    if (requirement.conditional) {
      continue;  // pip evaluates the marker, under the same constraints.
    }
    if (requirement.name == own.name) {
      if (!accepts(requirement, own, build)) {
        return clash(requirement, fmt::format("That would replace {}.", question.label(build)));
      }
    } else if (has(question.framework.distributions, requirement.name)) {
      return clash(requirement,
                   fmt::format("That would overwrite {}, whose package is '{}'; remove the line.",
                               question.label(build), own.name));
    } else if (has(question.framework.companions, requirement.name)) {
      const std::string* companion = companion_of(build, requirement.name);
      if (companion != nullptr && !accepts(requirement, Requirement::of(*companion), build)) {
        return clash(requirement, fmt::format("{} goes with {}.", question.label(build), *companion));
      }
    }
    for (const auto& [pinned, pin] : pins) {
      if (pinned.name == requirement.name && pinned.versions && requirement.versions &&
          !requirement.versions->overlaps(*pinned.versions)) {
        return clash(requirement,
                     fmt::format("{} needs {}: {}.", question.release(build), pin->requirement, pin->why));
      }
    }
  }
  return std::nullopt;
}

OrConflict<Version> choose_python(const Question& question, const Build& build) {
  const Range& pin = question.profile.python;
  const Strings companions = wanted_companions(question);
  const PythonRelease* best = nullptr;
  std::pair<bool, bool> best_rank;
  Strings usable;
  for (const PythonRelease& python : question.catalog.pythons()) {
    const bool has_companions = build.companion_python.contains(python.version);
    if (!build.python.contains(python.version) || (!has_companions && !companions.empty())) {
      continue;
    }
    usable.push_back(python.version.text());
    // Other packages may pull a companion in, so prefer a Python that has them even when none is named.
    const std::pair rank(has_companions, python.settled);
    if (pin.admits(python.version) && (best == nullptr || rank >= best_rank)) {
      best = &python;
      best_rank = rank;
    }
  }
  if (best != nullptr) {
    const auto named = pin.named();
    return named && named->size() > 2 ? *named : best->version;
  }
  const Version& oldest = question.catalog.pythons().front().version;
  const bool too_old = !pin.overlaps(Range::of(">=" + oldest.text()));
  const std::string with = companions.empty() ? "" : " with " + listed(companions);
  const std::string range = usable.size() > 2 ? usable.front() + " to " + usable.back() : listed(usable);
  return Conflict{
      Stage::Python,
      ConflictCode::PythonUnsupported,
      {too_old ? fmt::format("cudaplan sets up Python {} or later; for {} that leaves {}.", oldest.text(),
                             question.release(build), range)
               : fmt::format("{}{} has wheels for Python {}.", question.release(build), with, range),
       fmt::format("You asked for Python {}.", pin.text())}};
}

}  // namespace cudaplan
