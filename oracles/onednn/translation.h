#pragma once

#include <span>
#include <vector>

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
  // Touches no memory but to look at an oracle's inputs. Throws Unsupported.
  Translation(const BoundCall& bound, Form chosen_form);

  // The dtype to run in. As an oracle that is f32, wherever f32 keeps the answer within its bound.
  DType carrier(Effect effect) const;
  // For primitives that compare. A target answers for the infinities that an oracle is spared.
  void require_comparable_inputs() const;

  // `tensor`, or a dense copy of it that is refreshed on each run.
  Tensor stage_input(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // The same for weights, whose copy is made only once.
  Tensor stage_weights(const Tensor& tensor, DType dtype);
  // `tensor`, or a dense stand-in that is copied to it at the end of each run.
  Tensor stage_output(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // A stand-in with these strides, which is copied likewise.
  Tensor stand_in(const Tensor& tensor, DType dtype, const Dims& strides = {});
  // Memory that lives as long as the steps do.
  Tensor scratch(DType dtype, const Dims& shape, const Dims& strides = {});

  // Every translation runs one primitive, between the steps added before it and after it.
  void add(Step step) { (primitive_ ? last_steps_ : steps_).push_back(std::move(step)); }
  void use(Primitive chosen) { primitive_ = std::move(chosen); }
  const Primitive& primitive() const { return primitive_.value(); }

  // Creates the primitive, and gives the whole run.
  Step finish(const Description& description);
  // Runs only the steps before the primitive, which leave its inputs in place.
  void stage();

  // The attributes under which this operator gives what the primitive does, where later steps
  // change its result.
  std::optional<Attributes> primitive_attrs;
  // A phrase for each part of the call that oneDNN does not see as it is.
  std::vector<std::string> rewritings;

  const naive::Checker check;
  const std::span<const Tensor> inputs;
  const std::span<Tensor> outputs;
  const Form form;

 private:
  std::optional<Tensor> in_place(const Tensor& tensor, DType dtype, bool needs_row_major) const;

  Allocator allocator_;
  std::optional<Primitive> primitive_;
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

// `pads` as a case writes them.
Dims joined_pads(const Window& window);

// Fills in the translation of its call. Throws Unsupported where there is none.
void translate(Translation& translation);

// Each operator's translation.
using Translate = void(Translation& translation);
Translate translate_conv, translate_conv_transpose, translate_max_pool, translate_avg_pool,
    translate_adaptive_avg_pool, translate_concat, translate_stack, translate_gemm, translate_dot,
    translate_activation, translate_abs, translate_reduce_max, translate_reduce_min;

}  // namespace opjury::onednn
