#include <fmt/core.h>

#include "model/lock_format.hpp"
#include "output.hpp"
#include "render/values.hpp"
#include "request.hpp"

namespace cudaplan {
namespace {

void report(const Lock& lock, const Path& path, const char* state, bool json) {
  if (json) {
    print_json(true,
               answer_fields(lock).set("lock", path.string()).set("state", state).set("floats", lock.floats));
    return;
  }
  std::string text = fmt::format("{}: {}\n", path.string(), state);
  std::vector<Warning> warnings;
  for (const Stack& stack : lock.stacks) {
    if (!stack.derived) {
      text += fmt::format("  {}: {}\n", stack.platform.text(), summary_of(stack));
      for (const Warning& warning : stack.warnings) {
        add_unique(warnings, warning);
      }
    }
  }
  print(Stream::Errors, warnings_text(Stream::Errors, warnings));
  text += "This offline lock pins what the catalog knows. These still float:\n  - " +
          join(lock.floats, "\n  - ") + "\n";
  print(Stream::Output, text);
}

ExitStatus check(const Request& request, bool json) {
  const auto lock = request.stored_lock();
  if (!lock) {
    throw Declined(
        "lock-missing",
        {{request.lock_path().string()}, "there is no lock", "run 'cudaplan lock --offline' on the profile"});
  }
  request.require_fresh(*lock);
  if (!request.flag_texts().empty() && request.flag_texts() != lock->flags) {
    throw Declined("lock-stale", {{request.lock_path().string()},
                                  "the lock was written with other flags",
                                  "run 'cudaplan lock --offline' with these flags"});
  }
  report(*lock, request.lock_path(), "up to date", json);
  return ExitStatus::Done;
}

/// A profile made of flags has no file to lock beside, so its lock is named after the release.
Path path_for(const Request& request, const Lock& lock) {
  const LockedFramework& framework = lock.stacks.front().frameworks.front();
  return request.lock_path().empty()
             ? Path(fmt::format("{}-{}.lock", framework.name, framework.version.text()))
             : request.lock_path();
}

ExitStatus run_lock(const Arguments& arguments) {
  const bool json = arguments.has("json");
  const Catalog catalog;
  const Request request(catalog, arguments, arguments.word(0));
  if (request.is_lock_alone()) {
    throw InputError({request.lock_path().string()}, "this is a lock, not a profile", "name the YAML file");
  }
  if (arguments.has("check")) {
    return check(request, json);
  }
  if (!arguments.has("offline")) {
    throw InputError({}, "this release cannot pin package hashes and image digests",
                     "add --offline to pin the versions that the catalog knows");
  }
  // A fresh lock stays as it is, even when a newer catalog would answer otherwise.
  if (const auto stored = request.stored_lock();
      stored && request.is_fresh(*stored) && stored->flags == request.flag_texts()) {
    report(*stored, request.lock_path(), "up to date", json);
    return ExitStatus::Done;
  }
  const Answer answer = request.resolve_afresh();
  if (const auto* refusal = std::get_if<Refusal>(&answer)) {
    print_refusal(*refusal, json, Stream::Output);
    return ExitStatus::No;
  }
  const Lock& lock = std::get<Lock>(answer);
  const Path path = path_for(request, lock);
  const std::string text = write_lock(lock);
  if (request.lock_path().empty() && file_exists(path) && read_file(path, max_lock_bytes) != text) {
    throw InputError({path.string()}, "another lock has this name",
                     "delete it, or put the request in a profile");
  }
  write_file(path, text);
  report(lock, path, "written", json);
  return ExitStatus::Done;
}

}  // namespace

Command lock_command() {
  return {
      .name = "lock",
      .operands = "[PROFILE]",
      .most_words = 1,
      .summary = "record the answer, so that it stays the same",
      .description =
          "Writes X.lock beside the profile X.yaml. Every other command then uses that answer, and exits 1\n"
          "once the profile has changed. A lock that is up to date is left alone; delete it to resolve "
          "again.\n"
          "With flags and no file, the lock is named after the release, and can be given as PROFILE.\n",
      .flags =
          with_profile_flags({{"offline", "", "pin what the catalog knows, and list what floats (required)"},
                              {"check", "", "write nothing; exit 1 when the lock is stale or missing"}}),
      .examples = {{"lock cudaplan.yaml --offline", "write cudaplan.lock, to commit with the project"},
                   {"lock --check", "in CI: is the lock still the profile's?"}},
      .run = run_lock};
}

}  // namespace cudaplan
