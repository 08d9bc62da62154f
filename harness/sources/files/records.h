#pragma once

// The JSON values in a file of cases, however they are set out: one a line, indented, one after
// another, or in a list. A broken one does not hide those after it.

#include <cstdint>
#include <functional>
#include <string_view>

#include "reports/json_field.h"

namespace opjury::harness {

struct Record {
  const reports::Json& json;
  std::string_view text;
  int64_t line;
  // From 1, in a list; else 0.
  int64_t entry;
  // Whether the file holds nothing else.
  bool is_alone;

  int64_t line_of(const reports::Route& route) const;
};

struct RecordVisitor {
  std::function<void(const Record&)> take;
  std::function<void(int64_t line, std::string_view cause)> fail;
};

void for_each_record(std::string_view text, const RecordVisitor& visitor);

}  // namespace opjury::harness
