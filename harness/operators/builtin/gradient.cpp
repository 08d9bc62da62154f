#include "oracles/naive/gradient.h"

#include "harness/operators/builtin/derived.h"

namespace opjury::harness {
namespace {

std::vector<Input> all_but_gradient(const Case& test) {
  return {test.inputs.begin(), test.inputs.end() - (test.inputs.empty() ? 0 : 1)};
}

void put_before_gradient(Case& test, std::vector<Input> forward) {
  if (!test.inputs.empty()) forward.push_back(test.inputs.back());
  test.inputs = std::move(forward);
}

// dY keeps its layout and its values as far as it can.
void fit_gradient(Case& test, const Case& forward) {
  const auto outputs = outputs_if_valid(forward);
  if (!outputs || !is_known(outputs->front())) return;
  const Dims& shape = *outputs->front().shape;
  Input& gradient = test.inputs.back();
  if (gradient.spec.dtype != forward.dtype() || !gradient.spec.shape)
    gradient = {{forward.dtype(), shape}};
  Dims& own = *gradient.spec.shape;
  while (own.size() != shape.size()) {
    const int64_t axis = std::ranges::mismatch(own, shape).in1 - own.begin();
    own.size() > shape.size() ? drop_axis(gradient, axis) : insert_axis(gradient, axis);
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (own[axis] != shape[axis]) resize_axis(gradient, axis, shape[axis]);
  }
}

void add_gradient(Choices&, DType dtype, Case& test, const Case& forward) {
  test.inputs = forward.inputs;
  add_input(test, dtype, {});
  fit_gradient(test, forward);
}

// A long window on a longer row, so that each element of X has a sum over many windows.
void draw_overlapping(const Drawing::Draw& usual, Choices& choices, DType dtype, Case& test) {
  usual(choices, dtype, test);
  if (!choices.chance(10)) return;
  const int64_t window = choices.between(17, 70);
  for (const ExtentRole::Kind kind : {ExtentRole::length, ExtentRole::window}) {
    const std::vector<Extent> extents = extents_of(test);
    const auto last = std::find_if(extents.rbegin(), extents.rend(),
                                   [&](const Extent& extent) { return extent.role.kind == kind; });
    const int64_t size = kind == ExtentRole::window ? window : window * choices.between(2, 3);
    if (last != extents.rend()) try_extent(test, *last, size, outputs_if_valid);
  }
}

// One row hardly shows in a sum over thousands, unless most others are 0. Tails are at the end.
void fill_gradient(const Fill& fill, size_t input, Values& values) {
  constexpr int64_t kLeastSparse = 1024;
  constexpr int64_t kKept = 8;
  bring_near_one(fill, values);
  const Dice dice(fill, input);
  const int64_t size = values.size();
  // Roundings of a sum of one sign do not hide under those of its terms.
  if (dice.below(size + 1, 3) == 0) {
    for (double& value : values.reals) value = std::abs(value);
  }
  if (size < kLeastSparse || dice.below(0, 2) == 0) return;
  for (int64_t i = 0; i < size - kKept; ++i) {
    if (dice.below(i + 1, 128) > 0) values.reals[i] = 0;
  }
}

void break_gradient_shape(Choices& choices, Case& test) {
  Dims& shape = test.shape(test.inputs.size() - 1);
  if (choices.chance(25)) {
    shape.insert(choices.chance(50) ? shape.begin() : shape.end(), 1);
    return;
  }
  // A size of 1 would broadcast.
  int64_t& size = shape[choices.below(shape.size())];
  if (size > 1 && choices.chance(30)) size = 0;
  nudge(choices, size);
}

Signature gradient_signature(Signature signature) {
  signature.name += "_grad";
  signature.dtypes.front() = kFloats;
  for (const Output& output : signature.outputs) {
    std::erase_if(signature.attributes,
                  [&](const AttributeSpec& spec) { return spec.name == output.only_with; });
  }
  signature.outputs.clear();
  for (size_t i = 0; i < std::min(signature.inputs.size(), naive::kMostGradients); ++i) {
    const Operand& input = signature.inputs[i];
    signature.outputs.push_back({.name = "d" + input.name, .role = input.role});
  }
  signature.inputs.push_back({"dY", Operand::gradient});
  return signature;
}

// That of the longest sum among the gradients, on average over its elements.
int64_t gradient_sum_length(const OfCase<int64_t>& forward_length, const Case& test) {
  const double products = static_cast<double>(element_count(test.shape(test.inputs.size() - 1))) *
                          static_cast<double>(forward_length(test));
  const int64_t fewest =
      std::max<int64_t>(std::min(element_count(test.shape(0)), element_count(test.shape(1))), 1);
  return std::llround(std::min(products / static_cast<double>(fewest), 0x1p62));
}

}  // namespace

std::string forward_name(const Operator& op) {
  const std::vector<Operand>& inputs = op.signature.inputs;
  const bool is_gradient = !op.check && inputs.back().role == Operand::gradient;
  return is_gradient ? op.name().substr(0, op.name().rfind("_grad")) : op.name();
}

Operator gradient_operator(const Operator& base, naive::Oracle oracle) {
  const Embedding embedding{all_but_gradient, put_before_gradient,
                            [](size_t input) { return input; }, fit_gradient, add_gradient};
  Operator op =
      derived_operator(base, gradient_signature(base.signature), std::move(oracle), embedding);
  op.drawing.breakers.push_back(always("dY has the output's shape", break_gradient_shape));
  op.editing.batched_inputs = [](const Case&) { return 0; };
  if (op.window) op.drawing.small = std::bind_front(draw_overlapping, op.drawing.small);
  if (op.products) op.products->length = std::bind_front(gradient_sum_length, op.products->length);
  if (!base.drawing.adapt_fill) return op;
  op.drawing.adapt_fill = [=, name = base.name(), adapt = *base.drawing.adapt_fill](
                              const Case& test, size_t input, Values& values) {
    if (input + 1 < test.inputs.size())
      return adapt(inner_case(name, embedding, test), input, values);
    fill_gradient(test.fill, input, values);
  };
  return op;
}

}  // namespace opjury::harness
