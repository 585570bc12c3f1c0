// Columns of figures, as wide as their contents.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace latescope {

class Table {
 public:
  using Row = std::vector<std::string>;

  // One column, of names, is set to the left. The heading is the first row.
  Table(size_t name_column, Row heading) : name_column_(name_column), rows_{std::move(heading)} {}

  void add(Row row) {
    row.at(name_column_) = printable(row.at(name_column_));
    rows_.push_back(std::move(row));
  }

  // Empty if there is only the heading.
  std::string text(std::string_view indent = "") const {
    if (rows_.size() == 1) return "";
    std::vector<size_t> widths(rows_.front().size());
    for (const Row& row : rows_) {
      for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const Row& row : rows_) {
      std::string line(indent);
      for (size_t i = 0; i < row.size(); ++i) {
        line += i == name_column_ ? fmt::format("{:<{}}  ", row[i], widths[i])
                                  : fmt::format("{:>{}}  ", row[i], widths[i]);
      }
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
  }

 private:
  size_t name_column_;
  std::vector<Row> rows_;
};

}  // namespace latescope
