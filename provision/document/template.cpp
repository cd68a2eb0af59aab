#include "document/template.hpp"

#include <deque>
#include <mustache.hpp>

#include "base/resources.hpp"

namespace cudaplan {
namespace {

using Data = kainjow::mustache::data;

/// The engine leaves a blank line for each section that it skips, and drops blank lines that follow a tag.
/// So it is given line ends in a form that it does not know, and none for a line that is only a section tag.
constexpr std::string_view line_end = "\x01";

std::string template_text(std::string_view name) {
  std::string_view source = resource("templates/" + std::string(name));
  source.remove_suffix(source.ends_with('\n') ? 1 : 0);
  std::string text;
  for (const std::string_view line : split(source, '\n')) {
    const bool section = line.starts_with("{{#") || line.starts_with("{{^") || line.starts_with("{{/");
    text.append(line).append(section && line.find("}}") + 2 == line.size() ? "" : line_end);
  }
  return text;
}

Data to_data(const Node& node) {
  if (node.kind == Node::Kind::List) {
    Data list(Data::type::list);
    for (const Node& item : node.items) {
      list.push_back(to_data(item));
    }
    return list;
  }
  if (node.kind == Node::Kind::Map) {
    Data map;
    for (const Node& item : node.items) {
      map[item.key] = to_data(item);  // `set` would copy.
    }
    return map;
  }
  if (node.kind == Node::Kind::Boolean) {
    return {node.text == "true"};
  }
  return node.text.empty() ? Data(false) : Data(node.text);
}

/// Mustache prints nothing for a misspelt name, and would look partials up among the values.
class StrictContext final : public kainjow::mustache::context<std::string> {
 public:
  using context::context;

  const Data* get(const std::string& name) const override {
    const Data* value = context::get(name);
    if (value == nullptr) {
      throw std::logic_error("a template asks for the unknown value " + name);
    }
    return value;
  }

  const Data* get_partial(const std::string& name) const override {
    std::string text = template_text(name);
    if (text.ends_with(line_end)) {
      text.pop_back();  // The line of the tag supplies it.
    }
    return &partials_.emplace_back(text);
  }

 private:
  mutable std::deque<Data> partials_;
};

}  // namespace

std::string render_template(std::string_view name, const Node& data) {
  kainjow::mustache::mustache engine(template_text(name));
  engine.set_custom_escape([](const std::string& text) { return text; });
  const Data root = to_data(data);
  StrictContext context(&root);
  const std::string text = engine.render(context);
  if (!engine.is_valid()) {
    throw std::logic_error("template " + std::string(name) + ": " + engine.error_message());
  }
  return replace_all(text, line_end, "\n");
}

}  // namespace cudaplan
