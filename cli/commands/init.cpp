#include <fmt/core.h>

#include "document/quote.hpp"
#include "document/template.hpp"
#include "host_source.hpp"
#include "model/host_identity.hpp"
#include "output.hpp"
#include "render/values.hpp"
#include "request.hpp"
#include "resolve/resolve.hpp"

namespace cudaplan {
namespace {

/// Plain where YAML allows that.
std::string yaml_text(const std::string& text) {
  return made_of(text, " ._-=+") && is_alphanumeric(text.front()) && text.back() != ' ' ? text
                                                                                        : json_string(text);
}

/// `flags` holds each key of the template that has a value.
std::string profile_text(const Overrides& flags, const std::vector<Warning>& warnings) {
  Node values = Node::map();
  for (const char* key :
       {"framework", "python", "cuda", "cudnn", "cuda-source", "os", "glibc", "arch", "gpu", "driver"}) {
    const Override* flag = first_where(flags, [&](const Override& given) { return given.flag == key; });
    values.set(replace_all(key, "-", "_"),
               flag == nullptr ? "" : join(texts_of(flag->values, yaml_text), ", "));
  }
  Strings notes;
  for (const Warning& warning : warnings) {
    append(notes, wrap(warning.text, 96));
  }
  return render_template("init/cudaplan.yaml.mustache", values.set("notes", notes));
}

ExitStatus run_init(const Arguments& arguments) {
  const bool json = arguments.has("json");
  const std::string path = arguments.has("output") ? arguments.value("output") : default_profile;
  if (path != "-" && !arguments.has("force") && file_exists(path)) {
    throw InputError({path}, "this file exists, so it was left as it is",
                     "pass --force to replace it, or -o FILE to write another");
  }
  const Catalog catalog;
  Arguments asked = arguments;
  asked.flags.try_emplace("host", Strings{"local"});
  asked.flags.try_emplace("framework", Strings{catalog.tool("first-framework", {}).value});
  const Request request(catalog, asked, "");
  const Answer answer = request.resolve_afresh();
  if (const auto* refusal = std::get_if<Refusal>(&answer)) {
    print_refusal(*refusal, json, Stream::Errors);
    return ExitStatus::No;
  }
  const Lock& lock = std::get<Lock>(answer);
  const Stack& stack = lock.stacks.front();
  Overrides flags = request.overrides();
  if (request.profile().frameworks.front().versions.is_any()) {
    // Pinned, so that the profile does not move to another release with the catalog.
    const LockedFramework& framework = stack.frameworks.front();
    first_where(flags, [](const Override& flag) { return flag.flag == "framework"; })->values = {
        fmt::format("{}=={}", framework.name, framework.version.text())};
  }
  const std::string text = profile_text(flags, request.host_warnings());
  if (path != "-") {
    write_file(path, text);
  }
  if (json) {
    print_json(true, answer_fields(lock).set("file", path == "-" ? Node() : Node(path)).set("text", text));
    return ExitStatus::Done;
  }
  print(Stream::Output, path == "-" ? text : fmt::format("Wrote {}: {}\n", path, summary_of(stack)));
  print(Stream::Errors, warnings_text(Stream::Errors, stack.warnings));
  return ExitStatus::Done;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "write a first profile for this machine",
          .description =
              "Writes cudaplan.yaml with this machine's system, GPUs and driver, the newest release of the\n"
              "framework (default: PyTorch) that fits them, and comments on the other keys.\n"
              "When nothing fits it writes nothing, offers repairs and exits 1.\n",
          .flags = with_profile_flags({{"output", "FILE", "write this file; '-' prints the profile", 'o'},
                                       {"force", "", "replace a file that exists"}}),
          .examples = {{"init -o first.yaml", "a PyTorch profile for this machine"},
                       {"init --framework tensorflow --host nvidia-smi.txt -o -",
                        "print one for the machine that a colleague described"}},
          .run = run_init};
}

}  // namespace cudaplan
