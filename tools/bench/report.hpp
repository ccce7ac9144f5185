// Prints each cell as it is done, then the geometric means and the worst cells.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "board.hpp"

namespace bench {

class Report {
 public:
  Report(const std::string& title, const std::vector<Column>& columns, bool csv)
      : csv_(csv), notes_(csv ? std::cerr : std::cout) {
    std::vector<std::string> titles;
    for (const Column& column : columns) {
      tallies_.emplace_back().column = column;
      titles.push_back(column.title);
    }
    notes_ << title << "; microseconds per call\n";
    print("case", "shape", titles);
  }

  /// A NaN is a gap in the table.
  void add(const std::string& name, const std::string& shape, const std::vector<double>& values, bool in_mean = true) {
    const std::string cell = name + ", " + shape;
    std::vector<std::string> fields;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (in_mean) tallies_[i].add(values[i], cell);
      fields.push_back(format(values[i], tallies_[i].column));
    }
    print(name, shape, fields);
  }

  void summarize() const {
    notes_ << '\n';
    for (const Tally& tally : tallies_) {
      if (tally.count == 0) continue;
      notes_ << tally.column.title << ": geometric mean "
             << format(std::exp(tally.logarithms / tally.count), tally.column);
      if (tally.column.is_ratio)
        notes_ << ", worst " << format(tally.least, tally.column) << " (" << tally.least_cell << ')';
      notes_ << '\n';
    }
  }

 private:
  struct Tally {
    Column column;
    int count = 0;
    double logarithms = 0;
    double least = std::numeric_limits<double>::infinity();
    std::string least_cell;

    void add(double value, const std::string& cell) {
      if (std::isnan(value)) return;
      ++count;
      logarithms += std::log(value);
      if (value < least) least_cell = cell;
      least = std::min(least, value);
    }
  };

  [[nodiscard]] std::string format(double value, const Column& column) const {
    std::ostringstream text;
    if (!std::isnan(value)) text << std::fixed << std::setprecision(csv_ ? 4 : column.is_ratio ? 3 : 2) << value;
    return text.str();
  }

  void print(const std::string& name, const std::string& shape, const std::vector<std::string>& fields) const {
    const char separator = csv_ ? ',' : ' ';
    const auto width = [&](int characters) { return std::setw(csv_ ? 0 : characters); };
    std::cout << std::left << width(20) << name << separator << width(20) << shape << std::right;
    for (const std::string& field : fields) std::cout << separator << width(14) << field;
    std::cout << '\n' << std::flush;
  }

  bool csv_;
  std::ostream& notes_;
  std::vector<Tally> tallies_;
};

}  // namespace bench
