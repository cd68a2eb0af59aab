#include "delivery.hpp"

#include <fmt/core.h>

#include "model/lock_format.hpp"
#include "output.hpp"
#include "pyproject_section.hpp"
#include "report.hpp"
#include "stamp.hpp"

namespace cudaplan {
namespace {

constexpr size_t max_existing_bytes = size_t{16} * 1024 * 1024;
constexpr size_t most_files_named = 4;

std::string whole_text(const GeneratedFile& file) {
  return file.head.value_or("") + stamped(file.text, file.comment);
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

}  // namespace

std::string way_between(const Path& from, const Path& to) {
  const std::string way = real_folder(to).lexically_relative(real_folder(from)).string();
  // There is no way from one drive to another.
  return way == "." ? "" : (way.empty() ? real_folder(to).string() : way) + "/";
}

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
  const Strings shown = written.size() <= most_files_named
                            ? written
                            : Strings{counted(written.size(), "file") + " in " + (folder / "").string()};
  print(Stream::Output, to_stdout ? whole_text(generated.files.front())
                                  : fmt::format("Wrote {}: {}\n", listed(shown), summary));
  print(Stream::Errors, warnings_text(Stream::Errors, warnings));
  std::for_each(generated.notes.begin(), generated.notes.end(), print_note);
  return ExitStatus::Done;
}

Path output_folder(const Arguments& arguments, const Path& usual) {
  return arguments.has("output") && arguments.value("output") != "-" ? Path(arguments.value("output"))
                                                                     : usual;
}

}  // namespace cudaplan
