#pragma once

// What goes to standard error.

#include <optional>
#include <string_view>

#include "reports/report.h"

namespace opjury::harness {

// As "opjury: ...".
void print_message(std::string_view message);

// One line that is written over and over, and only to a terminal.
class Progress {
 public:
  // `total` is the number of cases, where that is known.
  explicit Progress(std::optional<int64_t> total) : total_(total) {}

  static bool is_shown();
  static void clear();
  void operator()(const reports::Report& report);

 private:
  std::optional<int64_t> total_;
  double next_due_ = 0;
};

}  // namespace opjury::harness
