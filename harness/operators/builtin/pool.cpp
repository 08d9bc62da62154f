#include "harness/operators/builtin/derived.h"
#include "harness/operators/builtin/window.h"
#include "oracles/naive/gradient.h"

namespace opjury::harness {
namespace {

template <auto draw_geometry>
void draw_pool(Choices& choices, DType dtype, Case& test) {
  const bool ceil_mode = choices.chance(40);
  const Window window = draw_geometry(choices, ceil_mode ? Sliding::ceil : Sliding::floor, test);
  test.attrs["kernel_shape"] = window.each(&naive::Axis::kernel);
  choices.write_flag(test.attrs, "ceil_mode", ceil_mode);
  add_spatial_input(choices, dtype, draw_channels(choices), window.each(&naive::Axis::input), test);
}

template <auto draw_geometry>
void draw_max_pool(Choices& choices, DType dtype, Case& test) {
  draw_pool<draw_geometry>(choices, dtype, test);
  choices.write_flag(test.attrs, "return_indices", choices.chance(35));
}

template <auto draw_geometry>
void draw_avg_pool(Choices& choices, DType dtype, Case& test) {
  draw_pool<draw_geometry>(choices, dtype, test);
  choices.write_flag(test.attrs, "count_include_pad", choices.chance(50));
  if (choices.chance(12)) test.attrs["divisor_override"] = choices.between(1, 12);
}

std::vector<Extent> pool_extents(const Case& test) {
  std::vector<Extent> extents = plane_extents(test);
  for (int64_t i = 0; i < spatial_axes(test).count; ++i) {
    add_extent(extents, test, kKernel, {Site::entry("kernel_shape", i)});
  }
  return extents;
}

// The signature comes with the pool's own attributes, of which the first is a flag.
Operator pool_operator(Signature signature, const naive::Oracle& oracle, Drawing drawing,
                       SlidingWindow window) {
  const std::string own_flag = signature.attributes.front().name;
  AttributeSpec ceil_mode = flag_attribute("ceil_mode", &OpjuryCall::ceil_mode);
  ceil_mode.weight = kRestatesPads;
  prepend(signature.attributes, {ceil_mode});
  prepend(signature.attributes, window_attributes());
  prepend(signature.attributes,
          {by_axis("kernel_shape", AttributeSpec::required, 1, {&OpjuryCall::kernel})});
  drawing.weight = 5;
  prepend(drawing.breakers,
          {missing("kernel_shape"), bad_flag("ceil_mode"), bad_flag(own_flag), window_too_long(),
           bad_entry("kernel sizes are at least 1", "kernel_shape", {0, 0, -1})});
  Operator op =
      window_operator(std::move(signature), oracle, std::move(drawing), std::move(window));
  op.editing.extents = pool_extents;
  append(op.features.counted, {counted_attribute("ceil_mode"), counted_attribute(own_flag)});
  op.family = "pools";
  return op;
}

}  // namespace

Operator max_pool_operator() {
  return pool_operator(
      {.name = "max_pool",
       .dtypes = {kFloats | kIntegers},
       .outputs = {{"Y"}, {"indices", "return_indices"}},
       .attributes = {flag_attribute("return_indices", &OpjuryCall::return_indices)}},
      naive::kMaxPool, {draw_max_pool<draw_window>, draw_max_pool<draw_layer_window>},
      {naive::max_pool_geometry});
}

Operator max_pool_gradient_operator(const Operator& max_pool) {
  Operator op = gradient_operator(max_pool, naive::max_pool_gradient());
  // Ties are common after a ReLU, and among the few values of 16 bits.
  op.drawing.adapt_fill = [](const Case& test, size_t input, Values& values) {
    const uint64_t style = Dice(test.fill, input).below(0, 5);
    if (input > 0 || style > 1) return;
    for (double& value : values.reals) value = value < 0 ? 0 : style == 0 ? value : 1;
  };
  return op;
}

Operator avg_pool_operator() {
  const AttributeSpec divisor{"divisor_override",
                              AttributeSpec::integer,
                              AttributeSpec::optional,
                              {},
                              {&OpjuryCall::divisor_override}};
  Operator op = pool_operator(
      {.name = "avg_pool",
       .dtypes = {kFloats},
       .attributes = {flag_attribute("count_include_pad", &OpjuryCall::count_include_pad),
                      divisor}},
      naive::kAvgPool, {draw_avg_pool<draw_window>, draw_avg_pool<draw_layer_window>},
      {naive::avg_pool_geometry});
  op.drawing.breakers.push_back(not_positive("divisor_override"));
  op.features.counted.push_back(counted_attribute("divisor_override"));
  op.resolve = [resolve_window = op.resolve](ResolvedAttributes& resolved) {
    // To a plugin 0 means none, so it could not see that this is wrong.
    if (integer_or(resolved.test, "divisor_override", 1) == 0)
      throw InvalidCall("divisor_override is positive", "got 0");
    resolve_window(resolved);
  };
  return op;
}

}  // namespace opjury::harness
