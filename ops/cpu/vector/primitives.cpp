// Highway includes this file again for each instruction set, and with it the -inl.h files.

#include "ops/cpu/vector/primitives.h"

#include <bit>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "ops/text.h"

// Nothing here gains from the extensions of AVX-512, and the sizeless vectors of SVE and RVV
// cannot form the arrays that hold a tile in registers.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_COMPILE_ALL_ATTAINABLE

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/vector/primitives.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

// First, because the others use it.
#include "ops/cpu/vector/lanes-inl.h"

#include "ops/cpu/vector/convert-inl.h"
#include "ops/cpu/vector/elementwise-inl.h"
#include "ops/cpu/vector/mixing-inl.h"
#include "ops/cpu/vector/pooling-inl.h"
#include "ops/cpu/vector/product-inl.h"
#include "ops/cpu/vector/reduce-inl.h"
#include "ops/cpu/vector/shuffle-inl.h"
#include "ops/cpu/vector/stencil-inl.h"
#include "ops/cpu/vector/winograd-inl.h"

namespace opjury::ops::cpu::HWY_NAMESPACE {

template <class T>
Arithmetic make_arithmetic() {
  return {.lanes = kLanes<T>,
          .panel_vectors = kPanelVectors,
          .tile_rows = tile_rows(kPanelVectors),
          .multiply = multiply<T, 1>,
          .multiply_in_registers = multiply_in_registers<T>,
          .convolve = convolve<T, T>,
          .mix = mix<T>,
          .winograd2 = kWinograd2<T>,
          .winograd4 = kWinograd4<T>,
          .pool = pool<T>,
          .pool_with_indices = pool_with_indices<T>,
          .activate = activate<T>,
          .abs = absolute<T>,
          .complex_abs = complex_absolute<T>,
          .dot = dot<T>,
          .dot_rows = dot_rows<T, T>,
          .complex_dot = complex_dot<T>,
          .sum_rows = sum_rows<T>,
          .extreme = extreme<T>};
}

template <class T>
constexpr Moves kMoves{kLanes<T>, copy_rows<T>, transpose<T>};

template <class Wide, class... Narrow>
void add_conversions(Primitives& isa) {
  ((isa.convert[kDTypeOf<Narrow>][kDTypeOf<Wide>] = widen_rows<Narrow, Wide>), ...);
  ((isa.convert[kDTypeOf<Wide>][kDTypeOf<Narrow>] = narrow_rows<Wide, Narrow>), ...);
}

void fill_primitives(Primitives& isa) {
  isa.f32 = make_arithmetic<float>();
  isa.f64 = make_arithmetic<double>();
  // The others are not worth the time to compile.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  static constexpr Bf16Arithmetic kBf16{convolve<float, BFloat16>, dot_rows<float, BFloat16>,
                                        add_scaled<BFloat16>};
  isa.bf16 = &kBf16;
  isa.f32.multiply_by_twos = multiply<float, 2>;
#endif
  isa.moves = {kMoves<uint16_t>, kMoves<float>, kMoves<double>};
  add_conversions<float, Half, BFloat16, int8_t, uint8_t>(isa);
  add_conversions<double, Half, BFloat16, int8_t, uint8_t, float, int32_t>(isa);
  isa.convert[DType::f32][DType::i64] = convert_each<float, int64_t>;
  isa.convert[DType::f64][DType::i64] = convert_each<double, int64_t>;
  isa.integer_abs[DType::i8] = absolute<int8_t>;
  isa.integer_abs[DType::i32] = absolute<int32_t>;
  isa.integer_abs[DType::i64] = absolute<int64_t>;
  isa.interleave = interleave;
  isa.join_rows = join_rows;
  isa.row_moments = row_moments;
  isa.add_moments = add_moments;
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace opjury::ops::cpu {
namespace {

HWY_EXPORT(fill_primitives);

std::string target_name(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  return target == HWY_EMU128 ? "scalar" : lowercase(hwy::TargetName(target));
}

Primitives primitives_for(int64_t target) {
  // A choice of our own leaves Highway's process-wide one alone.
  hwy::ChosenTarget choice;
  choice.Update(target);
  const size_t index = std::has_single_bit(uint64_t{HWY_TARGETS}) ? 0 : choice.GetIndex();
  Primitives isa{.name = target_name(target)};
  HWY_DISPATCH_TABLE(fill_primitives)[index](isa);
  return isa;
}

}  // namespace

std::span<const Primitives> available_primitives() {
  static const std::vector<Primitives> tables = [] {
    std::vector<Primitives> found;
    // Highway's library may have been built with the other of the two portable targets.
    int64_t targets = (hwy::SupportedTargets() | HWY_SCALAR | HWY_EMU128) & HWY_TARGETS;
    for (; targets != 0; targets &= targets - 1) {
      found.push_back(primitives_for(targets & -targets));
    }
    return found;
  }();
  return tables;
}

}  // namespace opjury::ops::cpu

#endif  // HWY_ONCE
