#include "document/table.hpp"

#include <fmt/core.h>

#include "base/diagnostic.hpp"

namespace cudaplan {

std::string_view Row::cell(std::string_view column) const {
  const auto found = std::find(header_.begin(), header_.end(), column);
  if (found == header_.end()) {
    throw std::invalid_argument("the table has no column " + in_quotes(column));
  }
  return cells_[static_cast<size_t>(found - header_.begin())];
}

std::string Row::text(std::string_view column) const {
  const std::string_view value = cell(column);
  return value == "-" || value == "?" ? std::string() : std::string(value);
}

void read_table(std::string_view text, const std::string& origin,
                const std::function<void(const Row&)>& visit) {
  Row::Cells header;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    Row::Cells cells = split(line, '\t');
    if (header.empty()) {
      header = std::move(cells);
      continue;
    }
    try {
      if (cells.size() != header.size()) {
        throw std::invalid_argument(fmt::format("{} cells under {} columns", cells.size(), header.size()));
      }
      visit(Row(header, std::move(cells), number));
    } catch (const std::invalid_argument& error) {
      throw InputError({origin, number}, error.what(), "correct the row");
    }
  }
}

}  // namespace cudaplan
