#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace opjury {

// A call that breaks a rule of its operator. `what()` gives the rule and the offending values.
class InvalidCall : public std::invalid_argument {
 public:
  InvalidCall(std::string_view rule, std::string_view values)
      : std::invalid_argument(std::string(rule).append(": ").append(values)),
        rule_length_(rule.size()) {}

  // The rule alone: the same text for every call that breaks it.
  std::string_view rule() const { return {what(), rule_length_}; }

 private:
  size_t rule_length_;
};

// A call whose shapes and attributes are right and whose values are not, so only a run can tell.
class InvalidValues : public InvalidCall {
 public:
  using InvalidCall::InvalidCall;
};

// A call that may be valid, but that an implementation does not cover.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace opjury
