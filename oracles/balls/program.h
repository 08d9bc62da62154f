#pragma once

// A reference function as it ran on one call: a straight line of primitives. Findings hold their
// programs, so a primitive's name and meaning are part of the case format.

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oracles/reference.h"

namespace opjury::balls {

struct Primitive;

// Null for a name that is no primitive.
const Primitive* find_primitive(std::string_view name);

struct Step {
  const Primitive* primitive;
  DType dtype;
  Dims shape;
  Dims operands;  // earlier steps
  Dims parameters;
  std::optional<Values> data{};  // of a constant
};

struct Program {
  std::vector<Step> steps;
  Dims outputs;
  // The steps from this one on work out gradients.
  int64_t backward = INT64_MAX;

  // Throws BadProgram where a step or an output refers to nothing.
  void check() const;
  std::vector<TensorSpec> output_specs() const;
  // In elementwise operations on balls, of which a core does some 10^8 a second.
  double work() const;
  double peak_bytes() const;
};

// What a kernel may do beyond the reference's own roundings. The weaker classes include `standard`.
enum class Leeway : uint8_t { standard, strict, tf32, flush_to_zero };
inline constexpr std::array<std::string_view, 4> kLeewayNames = {"default", "strict", "tf32",
                                                                 "flush_to_zero"};

// Throws BadProgram.
Reference evaluate(const Program& program, std::span<const Values> inputs, Leeway leeway);

}  // namespace opjury::balls
