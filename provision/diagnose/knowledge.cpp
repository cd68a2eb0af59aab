#include "diagnose/knowledge.hpp"

#include "base/resources.hpp"
#include "document/pattern.hpp"
#include "document/quote.hpp"
#include "document/table.hpp"

namespace cudaplan {
namespace {

void read_diagnostics(const std::string& name, const std::function<void(const Row&)>& visit) {
  read_table(resource("profiles/diagnostics/" + name), name, visit);
}

/// Empty when the step names a value that is not known.
std::optional<std::string> filled(std::string_view step, const Situation& situation) {
  const bool is_command = step.starts_with("$ ");
  std::string text;
  for (const Strings& name : find_matches(R"(\{([a-z_]+)\})", step)) {
    const auto found = situation.values.find(name.front());
    if (found == situation.values.end() || found->second.empty() || has(found->second, "")) {
      return std::nullopt;
    }
    const size_t at = step.find("{" + name.front() + "}");
    text.append(step.substr(0, at))
        .append(is_command ? join(texts_of(found->second, shell_word), " ") : listed(found->second));
    step.remove_prefix(at + name.front().size() + 2);
  }
  return text.append(step);
}

}  // namespace

Knowledge::Knowledge() {
  read_diagnostics("causes.tsv", [&](const Row& row) {
    causes.push_back({row.text("cause"), row.cell("harmless") == "yes", row.text("meaning")});
  });
  read_diagnostics("fixes.tsv", [&](const Row& row) {
    steps.push_back({row.text("cause"), row.list("when"), row.text("step")});
  });
  read_diagnostics("patterns.tsv", [&](const Row& row) {
    patterns.push_back({row.text("cause"), row.text("pattern")});
  });
}

const Cause& Knowledge::cause(std::string_view id) const {
  const Cause* found = first_where(causes, [&](const Cause& row) { return row.id == id; });
  if (found == nullptr) {
    throw std::out_of_range("causes.tsv lacks " + std::string(id));
  }
  return *found;
}

Strings Knowledge::fix(std::string_view cause, const Situation& situation) const {
  const auto holds = [&](const std::string& tag) {
    return tag.starts_with('!') ? !has(situation.tags, tag.substr(1)) : has(situation.tags, tag);
  };
  Strings fix;
  for (const FixStep& step : steps) {
    if (step.cause != cause || !std::all_of(step.when.begin(), step.when.end(), holds)) {
      continue;
    }
    if (step.text.starts_with('@')) {
      append(fix, this->fix(step.text, situation));
    } else if (auto text = filled(step.text, situation)) {
      fix.push_back(std::move(*text));
    }
  }
  return fix;
}

std::string Knowledge::cause_of(std::string_view output) const {
  const ErrorPattern* found =
      first_where(patterns, [&](const ErrorPattern& row) { return matches(row.pattern, output); });
  return found == nullptr ? "" : found->cause;
}

}  // namespace cudaplan
