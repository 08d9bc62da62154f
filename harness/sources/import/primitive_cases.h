#pragma once

// The forward call of each kind of primitive, and the parts that those translations share. All
// throw Unsupported for what has no counterpart, and BadInput for what is written wrongly.

#include "harness/sources/import/descriptor.h"
#include "harness/sources/import/primitive.h"

namespace opjury::harness {

using PrimitiveTranslation = Translation(const Primitive& primitive);
PrimitiveTranslation translate_conv, translate_pool, translate_matmul, translate_inner_product,
    translate_softmax, translate_norm, translate_attention;

TensorSpec spec_in(const Memory& memory, const Dims& shape);
// They have the source's dtype, or both are bytes.
TensorSpec weights_of(const Primitive& primitive, const Dims& shape);
int64_t batch_of(const Primitive& primitive, const Descriptor& descriptor);
std::vector<Dims> shapes_in(std::string_view descriptor);

// Without `prefix`, which logs write and batch files may.
std::string_view algorithm_of(const Primitive& primitive, std::string_view prefix,
                              std::string_view usual);

// A destination is the caller's buffer only where its layout is not simply the source's.
void set_destination(const Primitive& primitive, Case& test);

// The qlinear form of a conv or a matmul of bytes, with the primitive's scales.
Case quantised_primitive(const Primitive& primitive, const Case& product);

}  // namespace opjury::harness
