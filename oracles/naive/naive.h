#pragma once

// The oracle of last resort: plain loops in double precision. It validates calls and derives shapes
// by itself, and shares no arithmetic with ops/.

#include <span>
#include <string_view>
#include <vector>

#include "ops/call.h"
#include "ops/error.h"
#include "oracles/reference.h"

namespace opjury::naive {

std::vector<std::string_view> operator_names();

// The outputs' dtypes and shapes, without strides. Throws InvalidCall.
std::vector<TensorSpec> infer(const Call& call);

// Throws InvalidCall where two elements of an output buffer would share a place.
void check_output_strides(const Dims& shape, const Dims& strides);

// About how many multiplications or comparisons compute() takes for a valid, known call.
double work(const Call& call, std::span<const TensorSpec> outputs);

// Throws InvalidCall, which is InvalidValues where only the values are wrong.
Reference compute(const Call& call, std::span<const Values> inputs);

}  // namespace opjury::naive
