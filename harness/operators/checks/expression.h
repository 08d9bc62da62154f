#pragma once

#include <set>
#include <string>
#include <vector>

#include "ops/call.h"

namespace opjury::harness {

// Whole numbers and the names of sizes, with + - * // and parentheses, as Python reads them.
class Expression {
 public:
  // Throws BadInput.
  explicit Expression(std::string source);

  const std::string& text() const { return text_; }
  // In the order in which they are written.
  std::vector<std::string> names() const;
  // Nothing where a size is missing, a divisor is 0, or a number overflows.
  std::optional<int64_t> value(const Attributes& sizes) const;

 private:
  struct Term {
    char operation;  // or 0
    int64_t number = 0;
    std::string name{};
  };
  class Parser;

  std::string text_;
  std::vector<Term> postfix_;
};

// "... B H*G T D//2"
struct ShapePattern {
  // Throws BadInput.
  explicit ShapePattern(std::string_view text = "");

  bool has_batch = false;
  std::vector<Expression> axes;
};

}  // namespace opjury::harness
