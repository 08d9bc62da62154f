#pragma once

// The only code that is compiled for each instruction set, as a table of functions. No function
// touches memory outside the elements that it is given, or needs more than their alignment.

#include <array>
#include <span>
#include <string>

#include "ops/cpu/loops.h"
#include "ops/dtype.h"
#include "ops/enums.h"

namespace opjury::ops::cpu {

// Rows of memory that will be needed soon, which a micro-kernel fetches bit by bit as it computes.
struct Upcoming {
  const std::byte* row;
  int64_t row_bytes = 0;
  int64_t pitch_bytes = 0;
  // How far to advance for each step of the depth, or 0 to fetch nothing; and how far into the row
  // that has led.
  int64_t step_bytes = 0;
  int64_t fetched_bytes = 0;
};

// The micro-kernel of gemm and conv. For each row and each column c of a panel of whole vectors:
//
//   sums[row.to + c] = initial[c] + the sum over `segments` and the steps of `depth` of
//                      scalars[row.from + from] * vectors[to + c]
struct Product {
  const void* scalars;
  const void* vectors;
  void* sums;
  // Null adds to what `sums` holds.
  const void* initial;
  // Whether a row starts from initial[row.from] in every column.
  bool is_initial_by_row = false;
  std::span<const Offsets> rows;
  std::span<const Offsets> segments;
  Loop depth;
  int64_t panel_vectors;
  // The sums of the last vector lie this many columns earlier, over those of the one before.
  int64_t overlap = 0;
};

// Memory that a Stencil may fetch in order, so many bytes for each vector that it stores.
struct Stream {
  // Fetching this one byte over and over costs less than a test, or than a page that is not there.
  static constexpr std::byte kIdle{};

  const std::byte* next = &kIdle;
  int64_t step_bytes = 0;
};
using Lookahead = std::array<Stream, 2>;

// The micro-kernel of convolutions with few filters in a group. For each filter, each row and each
// c below `length`:
//
//   output[row.to + c] = weights[bias + c] + the sum over the taps of
//                        input[row.from + tap.from + c] * weights[tap.to + c]
struct Stencil {
  const void* input;
  const void* weights;
  void* output;
  // The rows are the steps of `rows` from each of the strips.
  std::span<const Offsets> strips;
  Loop rows;
  // At least one vector.
  int64_t length;
  // The taps are the steps of `chain` from each of these. A chain of more than one steps through
  // the input as `rows` does, so neighbouring rows share their loads.
  std::span<const Offsets> taps;
  Loop chain;
  // The steps along a strip, counted from its first tap, that hold input. The rest are padding,
  // and are not read.
  Range inside;
  // From the weights to the output.
  Loop filters;
  int64_t bias;
  // Whether the weights and bias of c = 0 serve every c.
  bool is_uniform;
};

// The micro-kernel of convolutions in groups of `group_size` channels and as many filters: a power
// of two, below the lanes. For each row and each vector, whose weights start with its bias:
//
//   output[row.to + i] = weights[i] + the sum over the taps, and over s below `group_size`, of
//                        input[row.from + tap.from + j] * weights[tap.to + s * lanes + j]
//
// where i is a lane and j = i ^ s. Each s has a sum of its own, so lanes move only at the end.
struct Mixing {
  const void* input;
  const void* weights;
  void* output;
  std::span<const Offsets> rows;
  std::span<const Offsets> taps;
  int64_t group_size;
  int64_t vectors;
  int64_t weights_pitch;
};

// For a fixed matrix K, each square X of pixels becomes K X K^T, in each of `length` channels. The
// channels are contiguous, and are rounded up to whole vectors.
struct SquareTransform {
  const void* from;
  void* to;
  std::span<const Offsets> squares;
  // From one row of a square to the next, and from one column.
  Offsets row;
  Offsets column;
  int64_t length;
  // For each channel of the output's transform.
  const void* bias = nullptr;
};

struct WinogradTransforms {
  void (*input)(const SquareTransform& transform);
  void (*weights)(const SquareTransform& transform);
  void (*output)(const SquareTransform& transform);
};

// The micro-kernel of pooling. For each row and each c below `length`, output[row.to + c] is the
// maximum, or the scaled sum, of input[row.from + tap.from + c * stride] over the taps.
struct Pooling {
  bool is_maximum;
  const void* input;
  void* output;
  Loop rows;
  // At least one vector.
  int64_t length;
  // 1 or 2. A stride of 2 also reads the element after each one that it uses.
  int64_t stride = 1;
  std::array<Loop, 3> taps;
  // One scale for each c or, if this is null, `scale` for all.
  const void* scales = nullptr;
  double scale = 1;
};

// Max pooling's second output, for a stride of 1: where each maximum is, as a float. The loops
// match those of the Pooling, but step an index where those step the input.
struct MaximumIndices {
  void* output;
  int64_t first;
  Loop rows;
  std::array<Loop, 3> taps;
};

// One input's part of each row of a concatenation. Everything counts bytes.
struct JoinedRun {
  const std::byte* from;
  int64_t from_pitch;
  // Where it starts in the output's first row, and the pitch of those.
  int64_t to;
  int64_t to_pitch;
  int64_t bytes;
};
inline constexpr int64_t kShortestJoinedRun = 16;

// Independent sums that hide the latency of two multiply-add units, and fit in 16 registers.
inline constexpr int kPeakChains = 12;

// Rows that `dot_rows` takes at once, and the most vectors that it multiplies each by.
inline constexpr int kDotRows = 4;
inline constexpr int kMostDotColumns = 4;

// The sums of (x - centre) and of its square.
struct Moments {
  double sum;
  double squares;
};

using MapRow = void (*)(const void* from, void* to, int64_t count);
// The same for several rows, which `to` does not overlap.
using MapRows = void (*)(const void* from, void* to, Loop rows, int64_t count);

// Functions on one accumulator type. A complex element is a pair of that type.
struct Arithmetic {
  int64_t lanes;
  // The shape of the tile that fills the registers, in Product.
  int64_t panel_vectors;
  int64_t tile_rows;
  void (*multiply)(const Product& product, Upcoming& upcoming);
  // The same for a panel of at most half those vectors, whose speed the loading of scalars would
  // limit. Each step of the depth takes two neighbouring scalars, and each column has its two
  // weights side by side. It may be null.
  void (*multiply_by_twos)(const Product& product, Upcoming& upcoming);
  // Does nothing but `steps` times kPeakChains vector multiply-adds, to measure their peak rate.
  void (*multiply_in_registers)(int64_t steps);
  void (*convolve)(const Stencil& stencil, const Lookahead& lookahead);
  void (*mix)(const Mixing& mixing);
  // By the side of a square of outputs.
  WinogradTransforms winograd2;
  WinogradTransforms winograd4;
  void (*pool)(const Pooling& pooling);
  void (*pool_with_indices)(const Pooling& pooling, const MaximumIndices& indices);

  void (*activate)(Activation mode, double alpha, const void* from, void* to, int64_t count);
  MapRow abs;
  MapRow complex_abs;

  double (*dot)(const void* a, const void* b, int64_t count);
  // sums[r * columns + c] = the dot product of rows[r] and row c of the dense `b`. A row has
  // `count` elements, which fill at least a vector.
  void (*dot_rows)(std::span<const void* const, kDotRows> rows, const void* b, int64_t columns,
                   int64_t count, void* sums);
  std::complex<double> (*complex_dot)(const void* a, const void* b, int64_t count);
  // to[row.to] = scale * the sum of `count` elements at from[row.from]. They fill at least a
  // vector.
  void (*sum_rows)(const void* from, void* to, Loop rows, int64_t count, double scale);
  // Of at least one element.
  void (*extreme)(bool is_maximum, const void* from, int64_t count, void* result);
};

// The most runs that `add_scaled` takes at once, which a processor's prefetchers can follow.
inline constexpr int64_t kScaledRuns = 8;

// Functions of f32 that convert bf16 in registers, for work that does too little with each element
// to pay for a pass that converts it.
struct Bf16Arithmetic {
  // With an input and an output in bf16.
  decltype(Arithmetic::convolve) convolve;
  // With rows in bf16.
  decltype(Arithmetic::dot_rows) dot_rows;
  // sums[i] += the sum over k of scales[k] * runs[k * pitch + i], where `count` is whole vectors.
  void (*add_scaled)(const void* runs, int64_t pitch, std::span<const float> scales, int64_t count,
                     float* sums);
};

// Functions on any elements of one size.
struct Moves {
  int64_t lanes;
  // Copies to contiguous rows, from rows whose elements are 1 apart and fill a vector, or are 2
  // apart and more than fill one.
  void (*copy_rows)(const void* from, void* to, Loop rows, Loop columns);
  // Copies planes whose source is contiguous along `outer`, and destination along `inner`. Both
  // span at least 16 bytes. Null where there are no vectors.
  void (*transpose)(const void* from, void* to, Loop planes, Loop outer, Loop inner);
};

template <class Entry>
struct ByDType : std::array<Entry, kAllDTypes.size()> {
  Entry& operator[](DType dtype) { return this->data()[static_cast<size_t>(dtype)]; }
  const Entry& operator[](DType dtype) const { return this->data()[static_cast<size_t>(dtype)]; }
};

struct Primitives {
  std::string name;
  Arithmetic f32;
  Arithmetic f64;
  // It may be null.
  const Bf16Arithmetic* bf16;
  // For elements of 2, 4 and 8 bytes.
  std::array<Moves, 3> moves;
  // [from][to]: between an accumulator and each real dtype that it holds, and from it to i64.
  ByDType<ByDType<MapRows>> convert;
  // For the signed integers.
  ByDType<MapRow> integer_abs;

  // In each plane, to[i * n + j] = sources[j][i] for 2 to 4 sources, with elements of 1, 2, 4 or 8
  // bytes.
  void (*interleave)(std::span<const void* const> sources, void* to, Loop planes, int64_t count,
                     int64_t element_bytes);
  // Copies row by row, and so writes the output in order.
  void (*join_rows)(std::span<const JoinedRun> runs, std::byte* to, Range rows);

  Moments (*row_moments)(const double* row, int64_t count, double centre);
  // Adds row[i]'s moments about centres[i] to sums[i] and squares[i].
  void (*add_moments)(const double* row, int64_t count, const double* centres, double* sums,
                      double* squares);

  const Arithmetic& arithmetic(DType accumulator) const {
    return accumulator == DType::f64 ? f64 : f32;
  }
};

// One table for each instruction set that this CPU has, best first.
std::span<const Primitives> available_primitives();

}  // namespace opjury::ops::cpu
