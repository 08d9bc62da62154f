// oneDNN's matrix products, and the scales of its products of bytes.

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/sources/import/matmul.h"
#include "harness/sources/import/primitive_cases.h"

namespace opjury::harness {
namespace {

// A policy is a name, or a mask with a bit for each axis of its tensor along which values vary.
bool names_output_channels(const Primitive& primitive, std::string_view tensor,
                           std::string_view policy, size_t rank) {
  if (tensor != "wei" && tensor != "out") return false;
  if (primitive.driver == "matmul") {
    return is_one_of(policy, {"per_oc", "per_dim_1", "per_dim_" + std::to_string(rank - 1),
                              std::to_string(int64_t{1} << (rank - 1))});
  }
  // Weights that have groups have the channels on two axes.
  return tensor == "out" ? is_one_of(policy, {"per_oc", "per_dim_1", "2"})
                         : is_one_of(policy, {"per_oc", "per_dim_0", "per_dim_01", "1", "3"});
}

bool has_channel_scales(const Primitive& primitive, size_t rank) {
  bool found = false;
  for (const std::string& entry : primitive.scales) {
    const Words parts = split(entry, ':');
    if (parts.size() < 2 || parts[0].starts_with("attr_post_op") ||
        is_one_of(parts[1], {"common", "host_scalar", "0"}))
      continue;
    if (!names_output_channels(primitive, parts[0], parts[1], rank))
      throw Unsupported(kOtherScales);
    found = true;
  }
  return found;
}

Translation translate_product(const Primitive& primitive, const TensorSpec& a,
                              const TensorSpec& b) {
  // A matrix of rows meets several B only where each B takes a group of the rows.
  const bool is_grouped = a.shape->size() == 2 && b.shape->size() > 2;
  Translation call{{matmul_case(a, b)}};
  if (is_byte(a.dtype)) {
    if (is_grouped) throw Unsupported("it gives each group of rows other weights");
    call.cases = {quantised_primitive(primitive, call.cases[0])};
  } else if (primitive.pass == Primitive::forward) {
    call.cases = product_cases(a, b);
    if (is_grouped) call = {{call.cases[0]}, {"all groups of rows but one"}};
  }
  if (primitive.has_bias && primitive.pass != Primitive::backward_data)
    call.left_out.insert(kBiasPart);
  return call;
}

}  // namespace

Case quantised_primitive(const Primitive& primitive, const Case& product) {
  const bool gives_bytes = is_one_of(primitive.destination.type, {"u8", "s8"});
  return quantised_case(product, has_channel_scales(primitive, product.shape(1).size()),
                        gives_bytes ? primitive.destination.dtype() : product.dtype());
}

Translation translate_matmul(const Primitive& primitive) {
  std::vector<Dims> shapes;
  if (primitive.descriptor.starts_with('m')) {
    // Version 2 also takes "mb2m3n4k5".
    const Descriptor sizes(primitive.descriptor, {"mb", "m", "n", "k"});
    shapes = {{sizes.required("m"), sizes.required("k")},
              {sizes.required("k"), sizes.required("n")}};
    for (size_t i = 0; sizes.find("mb") && i < 2; ++i)
      shapes[i].insert(shapes[i].begin(), sizes.required("mb"));
  } else {
    shapes = shapes_in(primitive.descriptor);
  }
  if (shapes.size() < 2) throw BadInput("a matmul's descriptor has two shapes, such as 2x3:3x4");
  Translation call = translate_product(primitive, spec_in(primitive.sources[0], shapes[0]),
                                       weights_of(primitive, shapes[1]));
  // The last case has the call's own shapes, unless their ranks differ.
  Case& test = call.cases.back();
  if (shapes[0].size() < 2 || shapes[0].size() != shapes[1].size()) return call;
  require_dtype(test);
  const Dims product = *outputs_of(test.call())[0].shape;
  const std::optional<Dims> strides = primitive.destination.strides_for(product);
  if (strides && !same_layout(product, *strides, row_major_strides(product))) test.out = {*strides};
  return call;
}

// Its weights are [N, K...], so B is their transpose.
Translation translate_inner_product(const Primitive& primitive) {
  const Descriptor descriptor(primitive.descriptor, {"mb", "ic", "oc"}, "i");
  Dims shape{batch_of(primitive, descriptor), descriptor.required("ic")};
  for (char letter : descriptor.spatial_letters("i"))
    shape.push_back(descriptor.required({'i', letter}));
  TensorSpec a = spec_in(primitive.sources[0], shape);
  shape[0] = descriptor.required("oc");
  TensorSpec b = weights_of(primitive, shape);
  while (a.shape->size() > 2) {
    merge_with_next_axis(a, 1);
    merge_with_next_axis(b, 1);
  }
  swap_axes(b, 0, 1);
  return translate_product(primitive, a, b);
}

}  // namespace opjury::harness
