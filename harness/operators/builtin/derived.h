#pragma once

// Operators whose calls hold a call of another one, as a gradient's and a quantised product's do.
// They draw, break, resize and describe that inner call by its own operator's rules.

#include "harness/operators/builtin/common.h"

namespace opjury::harness {

struct Embedding {
  // The inner call's inputs. Both this and the next also see broken calls.
  std::vector<Input> (*inner_inputs)(const Case& test);
  // Takes them back after an edit.
  void (*put_back)(Case& test, std::vector<Input> inner);
  // The position of an inner input among the call's own.
  size_t (*place)(size_t inner_input);
  // Brings the other inputs into step with the inner call.
  std::function<void(Case& test, const Case& inner)> settle;
  // Makes a whole call of one that has just been given a drawn inner one.
  std::function<void(Choices& choices, DType dtype, Case& test, Case inner)> complete;
};

// The call of `base` within `test`.
Case inner_case(const std::string& base, const Embedding& embedding, const Case& test);

Operator derived_operator(const Operator& base, Signature signature, naive::Oracle oracle,
                          const Embedding& embedding);

// `base` with the suffix "_grad".
Operator gradient_operator(const Operator& base, naive::Oracle oracle);
// The name of that base. Any other operator has its own.
std::string forward_name(const Operator& op);

}  // namespace opjury::harness
