#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/case/case.h"
#include "harness/problem/contract.h"
#include "oracles/reference.h"

namespace opjury::harness {

// A case, with its inputs filled and the naive oracle's answer.
class Problem {
 public:
  // The case must be within limits that the machine can bear. Throws BadInput where its `out` does
  // not suit its outputs.
  explicit Problem(Case posed) : Problem(std::move(posed), true) {}
  // Without `is_judged` it has no reference, unless only that can tell whether it is valid.
  Problem(Case posed, bool is_judged);
  // The same call and values as `source`, which must outlive it, but laid out as `relaid` says. Its
  // float outputs are at least as wide as `output`.
  Problem(const Problem& source, Case relaid, std::optional<DType> output);
  // The reference refers to the inputs.
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  // What a target is held to: the case's own `expect`, or else the oracle's view.
  Validity expected_validity() const { return test.expect ? test.expect->validity : validity; }

  // A saved case that is invalid and does not say so is a slip. Throws BadInput, with the rule.
  void refuse_unexpected_error() const;

  // Whether `out` is all that is wrong with the call.
  bool has_overlapping_out() const { return validity == Validity::invalid && !out_buffers.empty(); }

  // Whether passing shows little: the output is empty, all zero or not judged, or the bounds of
  // one output are so wide that zeros would pass.
  bool is_weak() const;

  // How many output elements a run is judged on, and how many it is not.
  struct Elements {
    int64_t judged = 0;
    int64_t unjudged = 0;
  };
  Elements elements() const;

  // Those of an input that a target gets as poison, in ascending order.
  Dims unread_elements(size_t input) const;

  // The oracle's answer, as a case states one. Only small outputs with one right answer get data.
  Expectation expectation() const;

  const Case test;
  const Call call;  // as the target sees it
  Validity validity = Validity::valid;
  std::string broken_rule;
  std::string reason;  // the rule, and the values that break it
  std::vector<TensorSpec> outputs;
  std::vector<TensorSpec> actual_outputs;  // with nothing hidden, if anything is
  std::vector<TensorSpec> out_buffers;
  bool runs = false;
  std::vector<Values> inputs;
  std::optional<Reference> reference;
  // The inputs are random enough for rounding errors to be independent.
  bool has_independent_errors = false;
  // The calls of its history, which need have no reference.
  std::vector<std::unique_ptr<const Problem>> earlier;

 private:
  void infer_outputs();
  void widen_outputs(DType output);

  std::vector<Values> widened_inputs_;
};

// What a target whose float outputs are at least as wide as `output` gives for this dtype.
inline DType widened(DType dtype, std::optional<DType> output) {
  return output && is_real_float(dtype) && size_of(dtype) < size_of(*output) ? *output : dtype;
}

}  // namespace opjury::harness
