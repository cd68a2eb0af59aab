#include "resolve/team_search.hpp"

#include <fmt/core.h>

#include "resolve/agreement.hpp"
#include "resolve/best_option.hpp"
#include "resolve/search.hpp"

namespace cudaplan {
namespace {

/// Each comparison of two builds is one step, and so a search of many frameworks ends in about a second.
constexpr size_t most_search_steps = 200'000;
constexpr size_t steps_per_team = 200;

/// One release of one framework.
struct Release {
  Version version;
  size_t distance = 0;  // From what was asked for.
  /// For each platform, its builds that fit the profile alone. Filled when they are first needed.
  std::optional<std::vector<std::vector<Candidate>>> builds;
};

/// For each platform, the teams of the frameworks so far whose members agree in pairs.
using Teams = std::vector<std::vector<std::vector<const Candidate*>>>;

/// A patch release is a smaller step than any other.
std::vector<Release> by_distance(const Question& question) {
  const std::vector<Version>& all = question.catalog.releases(question.framework);
  const Range& wanted = question.request.versions;
  std::vector<size_t> places;
  size_t anchor = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    places.push_back(i == 0 ? 0 : places.back() + (all[i].same_series(all[i - 1]) ? 1 : 10));
    const bool is_before =
        wanted.named() ? all[i] < *wanted.named() : wanted.overlaps(Range::of(">" + all[i].text()));
    anchor = wanted.contains(all[i]) || is_before ? places.back() : anchor;
  }
  std::vector<Release> releases;
  for (size_t i = all.size(); i-- > 0;) {
    releases.push_back(
        {all[i], wanted.contains(all[i]) ? 0 : std::max(places[i], anchor) - std::min(places[i], anchor)});
  }
  std::stable_sort(releases.begin(), releases.end(),
                   [](const Release& a, const Release& b) { return a.distance < b.distance; });
  return releases;
}

class TeamSearch {
 public:
  TeamSearch(const Questions& questions, bool any_release) : questions_(questions) {
    for (const std::vector<Question>& own : questions) {
      std::vector<Release>& releases = releases_.emplace_back(by_distance(own.front()));
      std::erase_if(releases, [&](const Release& release) {
        return !any_release && !own.front().request.versions.contains(release.version);
      });
    }
  }

  /// Empty when nothing fits.
  std::vector<Choice> run() {
    for (const bool unknown_pins : {false, true}) {
      allows_unknown_pins_ = unknown_pins;
      if (best_.empty()) {
        steps_ = 0;
        extend(0, Teams(questions_.front().size(), {{}}), 0);
      }
    }
    return best_;
  }

  [[nodiscard]] Conflict conflict() const {
    Conflict conflict = rejections_.furthest();
    if (conflict.facts.empty()) {
      conflict = {Stage::Requirements, ConflictCode::FrameworksClash, clash_};
    }
    const auto spans_series = [](const std::vector<Release>& releases) {
      return !releases.front().version.same_series(releases.back().version);
    };
    if (steps_ >= most_search_steps) {
      conflict.facts.emplace_back("There were too many releases to try them all; name some versions.");
    } else if (first_where(releases_, spans_series) != nullptr) {
      conflict.facts.emplace_back("No other releases that you allow agree either.");
    }
    return conflict;
  }

 private:
  const std::vector<std::vector<Candidate>>& builds(size_t framework, Release& release) {
    if (!release.builds) {
      release.builds.emplace();
      for (const Question& question : questions_[framework]) {
        std::vector<Candidate>& fitting = release.builds->emplace_back();
        for (const Build* build : builds_of(question, release.version)) {
          if (std::holds_alternative<Option>(best_option({{&question, build}}))) {
            fitting.push_back(candidate_of({&question, build}));
          }
        }
      }
    }
    return *release.builds;
  }

  bool may_join(const std::vector<const Candidate*>& team, const Candidate& candidate) {
    return std::all_of(team.begin(), team.end(), [&](const Candidate* other) {
      ++steps_;
      const bool is_unproven = (has_unknown_pins(candidate.member) && !other->member.is(Delivery::Cpu)) ||
                               (has_unknown_pins(other->member) && !candidate.member.is(Delivery::Cpu));
      if (is_unproven && !allows_unknown_pins_) {
        return false;
      }
      const Strings facts = disagreement(*other, candidate);
      clash_ = clash_.empty() ? facts : clash_;
      return facts.empty();
    });
  }

  void extend(size_t framework, const Teams& teams, size_t distance) {
    if (framework == questions_.size()) {
      judge(teams, distance);
      return;
    }
    for (Release& release : releases_[framework]) {
      if (steps_ >= most_search_steps || (!best_.empty() && distance + release.distance >= best_distance_)) {
        return;
      }
      Teams longer(teams.size());
      for (size_t platform = 0; platform < teams.size(); ++platform) {
        for (const auto& team : teams[platform]) {
          for (const Candidate& candidate : builds(framework, release)[platform]) {
            if (may_join(team, candidate)) {
              longer[platform].emplace_back(team).push_back(&candidate);
            }
          }
        }
      }
      if (std::none_of(longer.begin(), longer.end(), [](const auto& some) { return some.empty(); })) {
        extend(framework + 1, longer, distance + release.distance);
      }
    }
  }

  void judge(const Teams& teams, size_t distance) {
    std::vector<Choice> choices;
    for (const auto& possible : teams) {
      std::optional<Choice> best;
      for (const auto& candidates : possible) {
        steps_ += steps_per_team;
        Team team;
        for (const Candidate* candidate : candidates) {
          team.push_back(candidate->member);
        }
        auto result = best_option(team);
        if (auto* conflict = std::get_if<Conflict>(&result)) {
          rejections_.add(std::move(*conflict), false);
        } else if (const Option& option = std::get<Option>(result);
                   !best || is_better(option, best->option)) {
          best = Choice{team, option};
        }
      }
      if (!best) {
        return;
      }
      choices.push_back(std::move(*best));
    }
    best_ = std::move(choices);
    best_distance_ = distance;
  }

  const Questions& questions_;
  std::vector<std::vector<Release>> releases_;
  bool allows_unknown_pins_ = false;
  size_t steps_ = 0;
  Strings clash_;  // What kept the first builds that were compared apart.
  Rejections rejections_;
  std::vector<Choice> best_;
  size_t best_distance_ = 0;
};

}  // namespace

OrConflict<std::vector<Choice>> search_together(const Questions& questions) {
  std::vector<Choice> alone;
  for (const std::vector<Question>& own : questions) {
    auto result = search(own);
    if (auto* conflict = std::get_if<Conflict>(&result)) {
      return std::move(*conflict);
    }
    alone.push_back(std::get<std::vector<Choice>>(result).front());
  }
  TeamSearch team_search(questions, false);
  std::vector<Choice> choices = team_search.run();
  if (choices.empty()) {
    return team_search.conflict();
  }
  for (Choice& choice : choices) {
    for (size_t i = 0; i < alone.size(); ++i) {
      const Version& newest = alone[i].option.build->version;
      choice.newer_releases.push_back(newest > choice.team[i].build->version
                                          ? newest.text() + " does not agree with the other frameworks"
                                          : alone[i].newer_releases.front());
    }
    const Build* usual = alone[static_cast<size_t>(&lead_of(choice.team) - choice.team.data())].option.build;
    if (!choice.option.build->is_default) {
      choice.default_build =
          usual == choice.option.build ? "the one that fits" : "the one that the others agree with";
    }
  }
  return choices;
}

std::optional<std::vector<Version>> nearest_together(const Questions& questions) {
  const std::vector<Choice> choices = TeamSearch(questions, true).run();
  if (choices.empty()) {
    return std::nullopt;
  }
  std::vector<Version> versions;
  for (const Member& member : choices.front().team) {
    versions.push_back(member.build->version);
  }
  return versions;
}

}  // namespace cudaplan
