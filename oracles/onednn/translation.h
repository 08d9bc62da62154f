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
  Translation(const Call& translated, std::span<const Tensor> given_inputs,
              std::span<Tensor> given_outputs, Mode chosen_mode)
      : call(translated), inputs(given_inputs), outputs(given_outputs), mode(chosen_mode) {}

  // The dtype to run in. As an oracle that is f32, wherever f32 keeps the answer within its bound.
  DType carrier(Effect effect) const;
  // For primitives that compare. oneDNN's documentation promises nothing for NaN; it also clamps
  // infinities, which a target answers for and an oracle is spared.
  void require_comparable_inputs() const;

  // `tensor`, or a dense copy of it that is refreshed on each run.
  Tensor stage_input(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // `tensor`, or a dense stand-in that is copied to it at the end of each run.
  Tensor stage_output(const Tensor& tensor, DType dtype, bool needs_row_major = false);
  // Memory that lives as long as the steps do.
  Tensor scratch(DType dtype, const Dims& shape);

  // Every translation runs one primitive, between the steps added before it and after it.
  void add(Step step) { (primitive ? last_steps_ : steps_).push_back(std::move(step)); }
  void use(Primitive chosen) { primitive = std::move(chosen); }

  // Creates the primitive, and gives the whole run.
  Step finish();
  // Runs only the steps before the primitive, which leave its inputs in place.
  void stage();

  std::optional<Primitive> primitive;
  // The attributes under which this operator gives what the primitive does, where later steps
  // change its result.
  std::optional<Attributes> primitive_attrs;

  const Call& call;
  const std::span<const Tensor> inputs;
  const std::span<Tensor> outputs;
  const Mode mode;

 private:
  std::optional<Tensor> in_place(const Tensor& tensor, DType dtype, bool needs_row_major) const;

  std::vector<Step> steps_;
  std::vector<Step> last_steps_;
  std::vector<Step> output_copies_;
  std::vector<Tensor> scratch_;
};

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
void translate_conv(Translation& translation);
void translate_conv_transpose(Translation& translation);
void translate_max_pool(Translation& translation);
void translate_avg_pool(Translation& translation);
void translate_concat(Translation& translation);
void translate_stack(Translation& translation);
void translate_gemm(Translation& translation);
void translate_dot(Translation& translation);
void translate_activation(Translation& translation);
void translate_abs(Translation& translation);
void translate_reduce_max(Translation& translation);
void translate_reduce_min(Translation& translation);

}  // namespace opjury::onednn
