#pragma once

// Reductions in a fixed order, without atomics, so that a result is the same on every run.

#include "ops/cuda/device/numbers.cuh"
#include "ops/cuda/device/reduce.h"

namespace opjury::ops::cuda {
namespace {

template <class T>
OPJURY_INLINE T from_lane_above(T value, int distance) {
  using Moved = std::conditional_t<sizeof(T) < sizeof(int), int, T>;
  return static_cast<T>(__shfl_down_sync(0xFFFFFFFFU, static_cast<Moved>(value), distance));
}

OPJURY_INLINE Complex128 from_lane_above(Complex128 value, int distance) {
  return {from_lane_above(value.re, distance), from_lane_above(value.im, distance)};
}

template <class T>
struct Adding {
  using Total = std::conditional_t<kIsComplex<T>, Complex128, double>;

  OPJURY_INLINE static Total widen(T value) {
    if constexpr (kIsComplex<T>) {
      return {value.re, value.im};
    } else {
      return static_cast<Wide<T>>(value);
    }
  }

  OPJURY_INLINE static Total identity(ReduceOp /*op*/) { return {}; }
  OPJURY_INLINE static Total combine(ReduceOp /*op*/, Total a, Total b) { return a + b; }

  OPJURY_INLINE static Total term(ReduceOp op, T x, T y, Total centre) {
    if (op == ReduceOp::deviations) return Total{squared_modulus(widen(x) - centre)};
    return op == ReduceOp::products ? widen(x) * widen(y) : widen(x);
  }

  OPJURY_INLINE static void finish(const Reduction& job, int64_t output, int64_t offset,
                                   Total total) {
    using Real = RealOf<T>;
    total = total / job.divisor;
    if (job.op == ReduceOp::sum && job.centres != nullptr)
      static_cast<Total*>(job.centres)[output] = total;
    if constexpr (kIsComplex<T>) {
      if (job.op != ReduceOp::deviations) {
        static_cast<T*>(job.result)[offset] = {static_cast<Real>(total.re),
                                               static_cast<Real>(total.im)};
        return;
      }
    }
    static_cast<Real*>(job.result)[offset] = static_cast<Real>(real_part(total));
  }
};

template <class T>
struct Choosing {
  using Total = Wide<T>;

  OPJURY_INLINE static Total identity(ReduceOp op) {
    using Limits = std::numeric_limits<Total>;
    if (op == ReduceOp::maximum) return least_value<Total>();
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }

  OPJURY_INLINE static Total combine(ReduceOp op, Total a, Total b) {
    return (op == ReduceOp::maximum ? b > a : b < a) || is_nan(b) ? b : a;
  }

  OPJURY_INLINE static Total term(ReduceOp /*op*/, T x, T /*y*/, Total /*centre*/) {
    return static_cast<Total>(x);
  }

  OPJURY_INLINE static void finish(const Reduction& job, int64_t /*output*/, int64_t offset,
                                   Total total) {
    static_cast<T*>(job.result)[offset] = static_cast<T>(total);
  }
};

// The terms of one output from step `first` on, `stride` steps apart.
template <class T, class Rule, class Total = typename Rule::Total>
OPJURY_INLINE Total reduce_terms(const Reduction& job, int64_t output, int64_t first,
                                 int64_t stride) {
  const bool has_y = job.op == ReduceOp::products;
  const Total centre =
      job.op == ReduceOp::deviations ? static_cast<const Total*>(job.centres)[output] : Total{};
  const T* const x = static_cast<const T*>(job.x) + job.kept.at(output).offsets[0];
  const T* const y = static_cast<const T*>(job.y);
  Total total = Rule::identity(job.op);
  const auto add = [&](T a, T b) {
    total = Rule::combine(job.op, total, Rule::term(job.op, a, b, centre));
  };
  // One element at a time, a plain loop lets several loads be under way at once.
  if (job.terms.rank == 1 && job.terms.width == 1 && !has_y) {
    const int64_t spacing = job.terms.axes[0].strides[0];
#pragma unroll 4
    for (int64_t step = first; step < job.terms.steps; step += stride) add(x[step * spacing], T{});
    return total;
  }
  for (int64_t step = first; step < job.terms.steps; step += stride) {
    const Place place = job.terms.at(step);
    const Offsets& at = place.offsets;
    if (kLanes < T >> 1 && place.count == kLanes<T>) {
      const auto xs = load<kLanes<T>>(x + at[0]);
      const auto ys = has_y ? load<kLanes<T>>(y + at[1]) : xs;
#pragma unroll
      for (int i = 0; i < kLanes<T>; ++i) add(xs[i], ys[i]);
    } else {
#pragma unroll 1
      for (int i = 0; i < place.count; ++i) add(x[at[0] + i], has_y ? y[at[1] + i] : T{});
    }
  }
  return total;
}

template <class T, class Rule>
__global__ void reduce(const __grid_constant__ Reduction job) {
  using Total = typename Rule::Total;
  auto* const partials = static_cast<Total*>(job.partials);
  const int lane = threadIdx.x & (job.lanes - 1);
  int64_t part = int64_t{blockIdx.x} * (kBlockThreads / job.lanes) + threadIdx.x / job.lanes;
  const int64_t output = job.outputs.take(part);
  const bool has_work = part < (job.combines ? 1 : job.parts);

  Total total = Rule::identity(job.op);
  if (has_work && job.combines) {
    for (int i = lane; i < job.parts; i += job.lanes)
      total = Rule::combine(job.op, total, partials[output * job.parts + i]);
  } else if (has_work) {
    total = reduce_terms<T, Rule>(job, output, part * job.lanes + lane, job.parts * job.lanes);
  }
  // The whole warp must take part. What lane 0 of a group ends with comes from that group alone.
  for (int distance = job.lanes / 2; distance > 0; distance /= 2)
    total = Rule::combine(job.op, total, from_lane_above(total, distance));
  if (!has_work || lane != 0) return;
  if (job.parts > 1 && !job.combines) {
    partials[output * job.parts + part] = total;
  } else {
    Rule::finish(job, output, job.kept.at(output).offsets[1], total);
  }
}

constexpr DTypeSet kSummable = kFloats | kComplex;

}  // namespace

void launch(const Reduction& reduction, Stream stream) {
  const Grid grid = grid_of_threads(reduction.outputs.value() * reduction.lanes *
                                    (reduction.combines ? 1 : reduction.parts));
  if (reduction.op == ReduceOp::maximum || reduction.op == ReduceOp::minimum) {
    visit_stored<kOrdered>(reduction.dtype, [&](auto value) {
      launch(reduce<decltype(value), Choosing<decltype(value)>>, grid, reduction, stream);
    });
  } else {
    visit_stored<kSummable>(reduction.dtype, [&](auto value) {
      launch(reduce<decltype(value), Adding<decltype(value)>>, grid, reduction, stream);
    });
  }
}

}  // namespace opjury::ops::cuda
