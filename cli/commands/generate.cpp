#include <fmt/core.h>

#include "model/catalog_store.hpp"
#include "model/lock_format.hpp"
#include "output.hpp"
#include "pyproject_section.hpp"
#include "render/render.hpp"
#include "render/values.hpp"
#include "request.hpp"
#include "stamp.hpp"
#include "system_request.hpp"

namespace cudaplan {
namespace {

constexpr size_t max_existing_bytes = size_t{16} * 1024 * 1024;

const Generator& find_generator(const Strings& words) {
  Strings kinds;
  for (const Generator& generator : generators()) {
    if (!words.empty() && lower(words.front()) == generator.kind) {
      return generator;
    }
    kinds.emplace_back(generator.kind);
  }
  if (words.empty()) {
    throw InputError({}, "generate needs the kind of file", "use " + listed(kinds, "or"));
  }
  throw InputError({}, "cannot generate " + in_quotes(words.front()), spelling_fix(words.front(), kinds));
}

/// From one folder to another: empty, or a path that ends in '/'.
std::string way_between(const Path& from, const Path& to) {
  const std::string way = real_path(Path(".") / to / "x")
                              .parent_path()
                              .lexically_relative(real_path(Path(".") / from / "x").parent_path())
                              .string();
  // There is no way from one drive to another.
  return way == "." ? "" : (way.empty() ? real_path(Path(".") / to).string() : way) + "/";
}

std::string whole_text(const GeneratedFile& file) {
  return file.head.value_or("") + stamped(file.text);
}

/// Writes the files and returns their paths. Nothing is written when the main one is the user's own work.
Strings write_files(Generated& generated, const Path& folder, bool force) {
  Strings written;
  for (const GeneratedFile& file : generated.files) {
    const Path path = folder / file.name;
    const std::string old = file_exists(path) ? read_file(path, max_existing_bytes) : "";
    const bool joins = file.head && !old.empty();
    const std::string text = joins ? with_section(old, file, path, force, generated.notes) : whole_text(file);
    if (!joins && !force && !old.empty() && !is_untouched(old)) {
      if (written.empty()) {
        throw InputError({path.string()},
                         "this file was edited or is not cudaplan's, so it was left as it is",
                         "pass --force to replace it, or -o DIR to write elsewhere");
      }
      generated.notes.push_back(fmt::format("Kept your own {}; --force would replace it.", path.string()));
      continue;
    }
    if (old != text) {
      write_file(path, text, file.executable ? FileMode::Executable : FileMode::Plain);
    }
    written.push_back(path.string());
  }
  return written;
}

/// Writes or prints the files. `summary` says what they build.
ExitStatus deliver(Generated generated, const Arguments& arguments, const Path& folder,
                   const std::string& summary, const std::vector<Warning>& warnings) {
  const bool to_stdout = arguments.value("output") == "-";
  const Strings written = to_stdout ? Strings() : write_files(generated, folder, arguments.has("force"));
  if (arguments.has("json")) {
    const auto warning = [](const Warning& value) { return to_node(value); };
    print_json(true, Node::map({{"files", written},
                                {"text", to_stdout ? Node(whole_text(generated.files.front())) : Node()},
                                {"notes", generated.notes},
                                {"warnings", Node::list(warnings, warning)}}));
    return ExitStatus::Done;
  }
  print(Stream::Output, to_stdout ? whole_text(generated.files.front())
                                  : fmt::format("Wrote {}: {}\n", listed(written), summary));
  print(Stream::Errors, warnings_text(Stream::Errors, warnings));
  std::for_each(generated.notes.begin(), generated.notes.end(), print_note);
  return ExitStatus::Done;
}

Path output_folder(const Arguments& arguments, const Path& usual) {
  return arguments.has("output") && arguments.value("output") != "-" ? Path(arguments.value("output"))
                                                                     : usual;
}

ExitStatus generate_system_script(const Catalog& catalog, const Arguments& arguments, bool for_windows) {
  const auto answer = plan_from(catalog, arguments, arguments.word(1));
  if (const auto* refusal = std::get_if<Refusal>(&answer)) {
    print_refusal(*refusal, arguments.has("json"), Stream::Errors);
    return ExitStatus::No;
  }
  const auto& plan = std::get<SystemPlan>(answer);
  const SystemRequest& request = plan.request;
  if (plan.windows.has_value() != for_windows) {
    throw Declined("os-unsupported",
                   {{"--system"},
                    for_windows ? "the target is not native Windows" : "the target is native Windows",
                    for_windows ? "use 'generate bash'" : "use 'generate powershell', or pass --os wsl2"});
  }
  const bool has_driver = request.wants(SystemPart::Driver) && !request.target.has_windows_driver();
  const auto fault = [&](const SystemChoice& choice) {
    return has_driver && !choice.driver ? choice.no_driver : choice.no_cuda;
  };
  if (!for_windows && !has(texts_of(plan.choices, fault), "")) {
    throw Declined("cannot-generate", {{}, fault(plan.choices.front()), ""});
  }
  Generated generated = render_system_script(plan);
  if (has_driver && request.target.gpus.empty()) {
    generated.notes.emplace_back(
        "No GPU was named, so the driver is one for current GPUs, and the script refuses a host that needs "
        "another. Name them with --gpu or --host.");
  }
  return deliver(generated, arguments, output_folder(arguments, Path(arguments.word(1)).parent_path()),
                 plan.windows
                     ? "CUDA " + plan.windows->cuda.text() + " for the whole machine"
                     : "it provisions a host's " + listed(texts_of(request.parts, name_of<SystemPart>)),
                 {});
}

/// A PowerShell script is for Windows, unless something names the system.
Arguments with_implied_system(const Catalog& catalog, Arguments arguments) {
  if (arguments.has("os") || arguments.has("host")) {
    return arguments;
  }
  if (!arguments.has("system") || names_profile(arguments, arguments.word(1))) {
    const Request request(catalog, arguments, arguments.word(1));
    const Strings named = texts_of(request.profile().targets,
                                   [](const Target& target) { return target.os ? target.os->id : ""; });
    if (!has(named, name_of(OsKind::Windows)) && (request.uses_lock() || named != Strings{""})) {
      return arguments;
    }
  }
  arguments.flags["os"] = {name_of(OsKind::Windows)};
  return arguments;
}

ExitStatus run_generate(const Arguments& typed) {
  const Generator& generator = find_generator(typed.words);
  const Catalog catalog = current_catalog();
  const bool for_windows = generator.runs == Generator::Runs::OnWindows;
  const Arguments arguments = for_windows ? with_implied_system(catalog, typed) : typed;
  require_system_for_its_flags(arguments);
  if (arguments.has("system")) {
    if (generator.runs != Generator::Runs::OnLinux && !for_windows) {
      throw InputError({"--system"}, fmt::format("'{}' cannot provision a host", generator.kind),
                       "use 'generate bash' or 'generate powershell'");
    }
    return generate_system_script(catalog, arguments, for_windows);
  }
  const Request request(catalog, arguments, arguments.word(1));
  const Answer answer = request.answer();
  if (const auto* refusal = std::get_if<Refusal>(&answer)) {
    print_refusal(*refusal, arguments.has("json"), Stream::Errors);
    return ExitStatus::No;
  }
  const Lock& lock = std::get<Lock>(answer);
  const Path folder = output_folder(arguments, request.folder());
  try {
    const Stack& stack = stack_for(generator, lock);
    return deliver(generator.render(make_plan(lock.project, stack), way_between(folder, request.folder())),
                   arguments, folder, summary_of(stack), stack.warnings);
  } catch (const CannotGenerate& error) {
    throw Declined("cannot-generate", {{}, error.what(), ""});
  }
}

}  // namespace

Command generate_command() {
  std::vector<Strings> kinds;
  for (const Generator& generator : generators()) {
    kinds.push_back({fmt::format("  {}", generator.kind), generator.summary});
  }
  std::vector<Flag> flags{{"output", "DIR", "write into this folder; '-' prints the main file", 'o'},
                          {"force", "", "replace a file that was edited"},
                          no_lock_flag()};
  append(flags, system_flags());
  return {
      .name = "generate",
      .operands = "KIND [PROFILE]",
      .most_words = 2,
      .summary = "write a Dockerfile, an install script or a package list",
      .description =
          "Writes files that build the resolved stack and need no cudaplan themselves. They go beside the\n"
          "profile, and come from its lock if it has one. KIND is one of:\n" +
          table_text(kinds),
      .flags = with_profile_flags(flags),
      .examples = {{"generate dockerfile cudaplan.yaml", "a Dockerfile for the project"},
                   {"generate bash --framework tensorflow==2.8 --os rhel8 -o -",
                    "print an install script for a server"},
                   {"generate bash --system all --os rocky9 --gpu A100",
                    "install-system.sh, for a bare server"},
                   {"generate powershell --framework tensorflow==2.10", "install.ps1, for native Windows"},
                   {"generate conda --framework tensorflow==2.10 --os windows -o env",
                    "env/environment.yml for Anaconda on Windows"}},
      .run = run_generate};
}

}  // namespace cudaplan
