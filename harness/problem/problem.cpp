#include "harness/problem/problem.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "harness/problem/spread.h"

namespace opjury::harness {
namespace {

Case with_wider_answer(Case test, std::optional<DType> output) {
  if (!test.expect) return test;
  for (ExpectedOutput& stated : test.expect->outputs) {
    stated.spec.dtype = widened(stated.spec.dtype, output);
    if (stated.data) stated.data->dtype = stated.spec.dtype;
  }
  return test;
}

}  // namespace

Problem::Problem(Case posed, bool is_judged)
    : test(std::move(posed)), call(test.execution.spread > 1 ? spread_call(test) : test.call()) {
  for (const Case& before : test.history) earlier.emplace_back(new Problem(before, false));
  const auto note_rejection = [&](Validity kind, const InvalidCall& error) {
    validity = kind;
    broken_rule = error.rule();
    reason = error.what();
  };
  try {
    infer_outputs();
  } catch (const InvalidCall& error) {
    note_rejection(Validity::invalid, error);
  } catch (const Unsupported& error) {
    throw BadInput(error.what());
  }

  runs = !test.infer_only && std::ranges::all_of(call.inputs, is_known);
  if (!runs) return;
  inputs = input_values(test, validity == Validity::valid);
  // Only the oracle can tell bad values, which a target that does not validate must never get.
  const Operator& op = operator_of(test);
  if (validity != Validity::valid || (!is_judged && (!op.drawing.adapt_fill || op.check))) return;
  try {
    reference = test.execution.spread > 1 ? compute_reference(test.call(), inputs)
                                          : compute_reference(call, inputs);
  } catch (const InvalidValues& error) {
    note_rejection(Validity::invalid_values, error);
  }
  // The shapes of a Python reference's outputs may depend on the values.
  for (size_t i = 0; reference && op.check && i < outputs.size(); ++i)
    outputs[i].shape = reference->outputs.at(i).values.shape;
  has_independent_errors =
      test.fill.kind == FillKind::real && test.execution.buffers.same.empty() &&
      std::ranges::none_of(test.inputs, [](const Input& input) {
        return input.data || (!input.spec.strides.empty() &&
                              overlaps_itself(*input.spec.shape, input.spec.strides));
      });
}

Problem::Problem(const Problem& source, Case relaid, std::optional<DType> output)
    : test(with_wider_answer(std::move(relaid), output)),
      call(test.execution.spread > 1 ? spread_call(test) : test.call()),
      validity(source.validity),
      broken_rule(source.broken_rule),
      reason(source.reason),
      outputs(source.outputs),
      actual_outputs(source.actual_outputs),
      out_buffers(source.out_buffers),
      runs(source.runs),
      inputs(source.inputs),
      reference(source.reference),
      has_independent_errors(source.has_independent_errors) {
  for (size_t i = 0; i < out_buffers.size(); ++i) out_buffers[i].strides = test.out->at(i);
  if (output) widen_outputs(*output);
}

void Problem::widen_outputs(DType output) {
  for (auto* specs : {&outputs, &actual_outputs, &out_buffers}) {
    for (TensorSpec& spec : *specs) spec.dtype = widened(spec.dtype, output);
  }
  if (!reference) return;
  // The accumulator stays f32. What goes is the last rounding to 16 bits.
  Call wide = test.call();
  if (const Operator& op = operator_of(test); op.oracle.compute_under) {
    std::vector<TensorSpec> wider = outputs_of(wide);
    for (TensorSpec& spec : wider) spec.dtype = widened(spec.dtype, DType::f32);
    reference = op.oracle.compute_under(op.signature.read(wide), inputs, wider, {});
  } else if (widened(test.dtype(), DType::f32) != test.dtype()) {
    widened_inputs_ = inputs;
    for (size_t i = 0; i < inputs.size(); ++i)
      wide.inputs[i].dtype = widened_inputs_[i].dtype = widened(inputs[i].dtype, DType::f32);
    reference = compute_reference(wide, widened_inputs_);
  }
  for (ReferenceOutput& truth : reference->outputs)
    truth.values.dtype = widened(truth.values.dtype, output);
}

void Problem::infer_outputs() {
  outputs = outputs_of(call);
  if (std::ranges::any_of(test.inputs, &Input::is_hidden)) {
    try {
      actual_outputs = outputs_of(test.actual_call());
    } catch (const InvalidCall& error) {
      throw BadInput(fmt::format("actual_shape: the call is invalid with it: {}", error.what()));
    }
  }
  if (!test.out) return;
  if (test.out->size() != outputs.size()) {
    throw BadInput(
        fmt::format("out: it has {} buffers for {} outputs", test.out->size(), outputs.size()));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Dims& strides = test.out->at(i);
    if (outputs[i].shape && outputs[i].shape->size() != strides.size()) {
      throw BadInput(fmt::format("out[{}].strides: {} strides do not suit {}", i, strides.size(),
                                 spec_text(outputs[i])));
    }
    out_buffers.push_back({outputs[i].dtype, outputs[i].shape, strides});
  }
  for (const TensorSpec& buffer : out_buffers) {
    if (is_known(buffer)) naive::check_output_strides(*buffer.shape, buffer.strides);
  }
}

void Problem::refuse_unexpected_error() const {
  if (validity == Validity::valid || (test.expect && test.expect->validity != Validity::valid))
    return;
  throw BadInput(fmt::format(
      "the call breaks the rule that {} (if it is meant to, give it \"expect\": {{\"error\": {}}})",
      reason, validity == Validity::invalid ? "true" : "\"run\""));
}

bool Problem::is_weak() const {
  if (!reference) return false;
  if (reference->must_repeat) return reference->outputs[0].values.size() == 0;
  bool has_clear = false;
  for (const ReferenceOutput& output : reference->outputs) {
    const Insight insight = insight_of(output);
    has_clear |= insight == Insight::clear;
    // A right mean says nothing of the variance beside it. A check names such outputs itself, and
    // an output without any bound is judged by a property, if at all.
    if (insight == Insight::vague && !operator_of(test).check &&
        std::ranges::any_of(output.bounds, &Bound::is_judged))
      return true;
  }
  return !has_clear;
}

Problem::Elements Problem::elements() const {
  Elements counts;
  // Without its reference, a case is taken to have something to judge.
  if (!reference && runs && validity == Validity::valid)
    counts.judged = element_count(outputs.front().shape.value_or(Dims{}));
  for (size_t i = 0; reference && i < reference->outputs.size(); ++i) {
    const int64_t size = reference->outputs[i].values.size();
    // A later output that is judged by a property is judged as far as the first one is.
    const bool follows_first = i > 0 && reference->check_property;
    const std::vector<Bound>& bounds = reference->outputs[follows_first ? 0 : i].bounds;
    const auto unjudged_entries =
        reference->must_repeat
            ? 0
            : std::ssize(bounds) - std::ranges::count_if(bounds, [](const Bound& bound) {
                return bound.is_judged();
              });
    const int64_t unjudged =
        unjudged_entries == 0
            ? 0
            : std::llround(static_cast<double>(size) * static_cast<double>(unjudged_entries) /
                           static_cast<double>(bounds.size()));
    counts.judged += size - unjudged;
    counts.unjudged += unjudged;
  }
  return counts;
}

Dims Problem::unread_elements(size_t input) const {
  Dims unread;
  // An index keeps to its declared range, even where nothing follows it.
  if (!reference || input >= reference->reads.size() || is_integer(inputs[input].dtype))
    return unread;
  const std::vector<bool>& is_read = reference->reads[input];
  for (size_t i = 0; i < is_read.size(); ++i) {
    if (!is_read[i]) unread.push_back(static_cast<int64_t>(i));
  }
  const TensorSpec& spec = call.inputs[input];
  return !unread.empty() && overlaps_itself(*spec.shape, strides_of(spec)) ? Dims() : unread;
}

Expectation Problem::expectation() const {
  constexpr int64_t kMostWritten = 256;
  Expectation stated{validity};
  for (size_t i = 0; validity == Validity::valid && i < outputs.size(); ++i) {
    stated.outputs.push_back({outputs[i]});
    if (!reference || test.execution.spread > 1) continue;
    const auto& [values, bounds] = reference->outputs[i];
    if (values.size() <= kMostWritten && std::ranges::all_of(bounds, &Bound::is_judged)) {
      stated.outputs.back().data = values;
    }
  }
  return stated;
}

}  // namespace opjury::harness
