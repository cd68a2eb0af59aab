// environment.yml, as written by people and by `conda env export`.

#include <fmt/core.h>

#include "adopt/project_file.hpp"
#include "document/pattern.hpp"
#include "model/project_values.hpp"

namespace cudaplan {
namespace {

/// "pytorch::pytorch=1.12.1=py3.9_cuda11.3_cudnn8_0"
struct MatchSpec {
  std::string name;
  std::string versions;  // With their operators. "=1.12" stands for every 1.12.x.
  std::string build;

  explicit MatchSpec(const std::string& text) : name(package_name(text)) {
    const std::string rest = lower(text).substr(lower(text).find(name, text.rfind(':') + 1) + name.size());
    const Strings parts = find_match(R"(\A([=<>!~]*[^= ]*(?:[,|][=<>!~]*[^= ,|]*)*)[= ]*(.*))",
                                     replace_matches(R"(\s*([=<>!~]+|,)\s*)", std::string(trim(rest)), "\\1"))
                              .value_or(Strings(2));
    versions = !parts[0].empty() && is_digit(parts[0].front()) ? "=" + parts[0] : parts[0];
    versions = versions == "=*" || versions == "*" ? "" : versions;
    build = parts[1];
  }

  [[nodiscard]] std::string series() const {
    const std::string named = capture(R"(\A==?(\d+(?:\.\d+)?))", versions);
    return named.empty() ? versions : named;
  }

  [[nodiscard]] std::string for_pip() const {
    const std::string named = capture(R"(\A=(\d+(?:\.\d+)*)\.?\*?\z)", versions);
    return named.empty() ? versions : "==" + named + (split(named, '.').size() < 3 ? ".*" : "");
  }
};

class EnvironmentReader {
 public:
  explicit EnvironmentReader(const Catalog& catalog) : catalog_(catalog) {}

  ProjectFile read(const Node& root) {
    file_.name = root["name"].text;
    const std::string& channel = catalog_.tool("conda-channel", {}).value;
    for (const Node& item : root["dependencies"].items) {
      if (item.kind == Node::Kind::Text && !trim(item.text).empty()) {
        take(item);
      } else if (item["pip"].kind == Node::Kind::List) {
        append(file_.lines, item["pip"].items);
      } else if (item.kind != Node::Kind::Null && item.find("pip") == nullptr) {
        file_.left.push_back({item.position, "this entry is neither a package nor a list under 'pip'", ""});
      }
    }
    const Strings others = all_where(root["channels"].texts(), [&](const std::string& name) {
      return name != channel && name != "nodefaults";
    });
    if (!others.empty() && !file_.conda.empty()) {
      file_.left.push_back(
          {root["channels"].position,
           fmt::format("conda packages will come from {} alone, not from {}", channel, listed(others)),
           "move any that it lacks to packages.pip"});
    }
    if (!supplied_.empty()) {
      file_.left.push_back({root["dependencies"].key_position,
                            "the resolved stack takes the place of " + listed(supplied_), ""});
    }
    for (const Node& entry : root["variables"].items) {
      attempt(entry.key, [&] { file_.env.push_back(environment_variable(entry)); });
    }
    return std::move(file_);
  }

 private:
  void attempt(const std::string& text, const std::function<void()>& step) {
    try {
      step();
    } catch (const InputError& error) {
      file_.left.push_back({error.faults().front().position, "a profile cannot hold " + in_quotes(text), ""});
    }
  }

  /// The pattern is a row of tools.tsv.
  [[nodiscard]] bool is(const MatchSpec& spec, const char* role) const {
    return matches(fmt::format(R"(\A(?:{})\z)", join(words(catalog_.tool(role, {}).value), "|")), spec.name);
  }

  /// Its name on PyPI, if it is a framework or is compiled against one.
  [[nodiscard]] std::string pip_name(const MatchSpec& spec) const {
    const std::string plain = replace_matches(R"(-[gc]pu\z)", spec.name, "");
    for (const Framework& framework : catalog_.frameworks()) {
      if (plain == framework.name || has(framework.distributions, spec.name)) {
        return framework.distributions.front();
      }
    }
    return framework_of_companion(catalog_, plain) != nullptr || is(spec, "conda-dependents") ? plain : "";
  }

  void take(const Node& item) {
    const MatchSpec spec(item.text);
    if (const std::string name = pip_name(spec); !name.empty()) {
      file_.add_line(name + spec.for_pip(), item);
      const std::string built = capture(R"(cuda(\d+\.\d+))", spec.build);
      const bool is_cpu = framework_of_package(catalog_, name) != nullptr &&
                          (spec.name.ends_with("-cpu") || contains(spec.build, "cpu"));
      if (file_.cuda.empty()) {
        file_.cuda = is_cpu ? "none" : built;
      }
    } else if (spec.name == "python") {
      file_.python = spec.series();
    } else if (spec.name == "cudnn") {
      file_.cudnn = spec.series();
    } else if (spec.name == "cpuonly") {
      file_.cuda = "none";
    } else if (is(spec, "conda-cuda")) {
      file_.cuda = file_.cuda == "none" || spec.versions.empty() ? file_.cuda : spec.series();
    } else if (is(spec, "conda-nvcc")) {
      file_.nvcc = true;
    } else if (is(spec, "conda-supplied")) {
      append(supplied_, spec.name == "pip" ? Strings() : Strings{spec.name});
    } else {
      // A build string ties a package to one channel and system.
      Node package = item;
      package.text = spec.name + spec.versions;
      attempt(item.text, [&] { file_.conda.push_back(conda_package(package, catalog_)); });
    }
  }

  const Catalog& catalog_;
  ProjectFile file_;
  Strings supplied_;
};

}  // namespace

ProjectFile read_conda_environment(const Node& root, const Catalog& catalog) {
  return EnvironmentReader(catalog).read(root);
}

}  // namespace cudaplan
