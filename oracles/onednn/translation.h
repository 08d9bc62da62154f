#pragma once

#include <span>
#include <vector>

#include "oracles/naive/gradient.h"
#include "oracles/naive/windows.h"
#include "oracles/onednn/onednn.h"
#include "oracles/onednn/primitives.h"
#include "oracles/values.h"

namespace opjury::onednn {

// What an operator does to values, which decides when f32 can stand in for another dtype.
enum class Effect : uint8_t { selects, sums_products, approximates };

// One call on its way to oneDNN: the steps that copy operands into forms that it takes, run its
// primitive, and turn the result into ours.
class Translation {
 public:
  // It may look at the inputs, but writes to no output. Throws Unsupported.
  Translation(const BoundCall& bound, Form chosen_form, bool of_weights = false);

  // The dtype to run in. As an oracle that is f32, wherever f32 keeps the answer within its bound.
  DType carrier(Effect effect) const;
  // For primitives that compare. A target answers for the infinities that an oracle is spared.
  void require_comparable_inputs() const;
  // With an empty tensor oneDNN computes nothing, not even the zeros that empty sums give.
  void require_no_empty_sums() const;
  // The form's way to block channels, if it has one.
  Layout blocking() const;

  // `tensor`, or a dense copy of it that is refreshed on each run.
  Tensor stage_input(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // The same for weights, whose copy is made only once.
  Tensor stage_weights(const Tensor& tensor, DType dtype);
  // `tensor`, or a dense stand-in that is copied to it at the end of each run.
  Tensor stage_output(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // The same two in the dtype of `model` and, unless the form is `strided`, in its axes' order.
  Tensor stage_input_like(const Tensor& tensor, const Tensor& model);
  Tensor stage_output_like(const Tensor& tensor, const Tensor& model);
  // A stand-in with these strides, which is copied likewise.
  Tensor stand_in(const Tensor& tensor, DType dtype, const Dims& strides = {});
  // Memory that lives as long as the steps do.
  Tensor scratch(DType dtype, const Dims& shape, const Dims& strides = {});
  // The same in the layout of `model`, unless elements overlap there.
  Tensor scratch_like(const Tensor& model);

  // Every translation runs one primitive, between the steps added before it and after it.
  void add(Step step) { (primitive_ ? last_steps_ : steps_).push_back(std::move(step)); }
  void use(Primitive chosen) { primitive_ = std::move(chosen); }
  const Primitive& primitive() const { return primitive_.value(); }

  // For where its faster code is inexact or faulty, and would only make noise as a second opinion.
  void keep_oracle_to_reference_code() { needs_reference_code_ = form == Form::oracle; }
  // Whether a run that names no implementation takes the last, which is reference code.
  bool takes_last_implementation() const;
  std::shared_ptr<const Description> usual_description() const;

  // Creates the primitive, and gives the whole run.
  Step finish(const Description& description);
  // Runs only the steps before the primitive, which leave its inputs in place.
  void stage();

  // The attributes under which this operator gives what the primitive does, where later steps
  // change its result.
  std::optional<Attributes> primitive_attrs;
  // Where the axes of its first result are not in the order of the call's output, the view of that
  // output in which they are.
  std::function<Tensor(const Tensor&)> result_view;
  // A phrase for each part of the call that oneDNN does not see as it is.
  std::vector<std::string> rewritings;

  const naive::Checker check;
  const std::span<const Tensor> inputs;
  const std::span<Tensor> outputs;
  const Form form;
  // See Method.
  const bool for_weights;

 private:
  std::optional<Tensor> in_place(const Tensor& tensor, DType dtype, bool needs_row_major) const;
  Tensor refreshed_copy(const Tensor& tensor, DType dtype, const Dims& strides = {});

  Allocator allocator_;
  std::optional<Primitive> primitive_;
  bool needs_reference_code_ = false;
  std::vector<Step> preparations_;
  std::vector<Step> steps_;
  std::vector<Step> last_steps_;
  std::vector<Step> output_copies_;
  std::vector<Tensor> scratch_;
};

// Throws Unsupported for values that oneDNN's documentation promises nothing for.
void require_within_contract(const BoundCall& bound);

// A view with an axis of size 1 before `axis`.
Tensor unsqueeze(const Tensor& tensor, int64_t axis);

// A view of the same dense row-major memory in another shape.
Tensor reshaped(const Tensor& tensor, const Dims& shape);

// oneDNN's spatial primitives need the batch axis.
Tensor with_batch(const Tensor& tensor, const naive::Geometry& geometry);

// The geometry's windows, with the pads as they are.
Window window_of(const naive::Geometry& geometry);

// The geometry of the operator's own call, within its gradient's.
template <class Read>
auto forward_geometry(const naive::Checker& check, Read&& read) {
  const Call forward = naive::forward_call(check.call);
  return read({forward, check.attribute});
}

// Everything but the tensors.
Convolution convolution_of(const naive::Geometry& geometry, Form form, bool transposed);
// oneDNN wants [g, M/g, C/g, k...] of both convolutions, and no group axis for one group.
Tensor grouped_weights(const Tensor& weights, int64_t group, bool transposed);

// Of matrices with batch axes, in their own dtypes, and with the weights packed if the form says
// so.
Matmul stage_matmul(Translation& translation, const Tensor& a, const Tensor& b, const Tensor& y);

// `pads` as a case writes them.
Dims joined_pads(const Window& window);

// Fills in the translation of its call. Throws Unsupported where there is none.
void translate(Translation& translation);
// Each value of `for_weights` that the call has a primitive for.
std::vector<bool> halves_of(const Call& call);

// Each operator's translation.
using Translate = void(Translation& translation);
Translate translate_conv, translate_conv_transpose, translate_max_pool, translate_avg_pool,
    translate_adaptive_avg_pool, translate_concat, translate_stack, translate_gemm, translate_dot,
    translate_activation, translate_abs, translate_reduce_max, translate_reduce_min,
    translate_matmul, translate_softmax, translate_layer_norm, translate_rms_norm,
    translate_qlinear_conv, translate_qlinear_matmul, translate_conv_grad,
    translate_conv_transpose_grad, translate_max_pool_grad, translate_avg_pool_grad,
    translate_adaptive_avg_pool_grad, translate_matmul_grad, translate_softmax_grad,
    translate_layer_norm_grad, translate_rms_norm_grad;

}  // namespace opjury::onednn
