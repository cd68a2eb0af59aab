#include <fmt/core.h>

#include "document/quote.hpp"
#include "document/template.hpp"
#include "render/render.hpp"
#include "render/values.hpp"

namespace cudaplan {
namespace {

Node path_values(const PathSetting& setting) {
  std::string value = folders_under("$_cudaplan_root", setting);
  if (!setting.option.empty()) {
    value = setting.option + "'" + value + "'";  // The option's reader splits at blanks outside quotes.
  }
  if (!setting.separator.empty()) {
    value += fmt::format("${{{0}:+{1}${0}}}", setting.name, setting.separator);
  }
  return Node::map({{"variable", setting.name}, {"value", "\"" + value + "\""}});
}

Node variable_values(const TextSetting& setting) {
  const Variable& variable = setting.variable;
  const std::string earlier =
      setting.separator.empty() ? "" : "\"${" + variable.name + "}" + setting.separator + "\"";
  return Node::map({{"variable", variable.name}, {"value", earlier + shell_word(variable.value)}});
}

}  // namespace

Generated render_bash(const Plan& plan, const std::string& /*to_project*/) {
  const Stack& stack = plan.stack;
  Node values = shell_values(plan, "\"$root\"");
  append(values.items, Node::map({{"arch", name_of(stack.platform.arch)},
                                  {"glibc", stack.needs.glibc ? stack.needs.glibc->text() : ""},
                                  {"driver", stack.driver ? stack.driver->minimum.text() : ""},
                                  {"paths", Node::list(plan.paths, path_values)},
                                  {"variables", Node::list(plan.variables, variable_values)}})
                           .items);
  Generated generated{{{"install.sh", render_template("bash/install.sh.mustache", values), true}}, {}};
  if (!plan.project.system.empty()) {
    generated.notes.push_back(
        fmt::format("The script runs without root, so it only checks for the system packages ({}).",
                    join(plan.project.system, ", ")));
  }
  return generated;
}

}  // namespace cudaplan
