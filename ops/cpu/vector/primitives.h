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

// The micro-kernel of gemm and conv. For each row r and each column c of a panel of whole vectors:
//
//   sums[sum_rows[r] + c] = initial[c] + the sum over `segments` and the steps of `depth` of
//                           scalars[scalar_rows[r] + from] * vectors[to + c]
struct Product {
  const void* scalars;
  const int64_t* scalar_rows;
  const void* vectors;
  void* sums;
  const int64_t* sum_rows;
  // Null adds to what `sums` holds.
  const void* initial;
  std::span<const Offsets> segments;
  Loop depth;
  int64_t rows;
  int64_t panel_vectors;
};

// The micro-kernel of pooling and depthwise conv. For each row r and each c below `length`,
// output[output_rows[r] + c] combines input[input_rows[r] + tap.from + c] over the taps.
struct Windows {
  const void* input;
  const int64_t* input_rows;
  void* output;
  const int64_t* output_rows;
  int64_t rows;
  // At least one vector.
  int64_t length;
  std::span<const Offsets> taps;
  // Read at tap.to + c.
  const void* weights;
  // Read at c: a convolution's bias, or an average's reciprocal divisor.
  const void* constants;
  // Whether one vector of each weight, and one of `constants`, serves every c.
  bool is_uniform;
};

enum class WindowOp : uint8_t { convolve, average, maximum };

// The sums of (x - centre) and of its square.
struct Moments {
  double sum;
  double squares;
};

using MapRow = void (*)(const void* from, void* to, int64_t count);

// Functions on one accumulator type. A complex element is a pair of that type.
struct Arithmetic {
  int64_t lanes;
  // The shape of the tile that fills the registers, in Product.
  int64_t panel_vectors;
  int64_t tile_rows;
  void (*multiply)(const Product& product);
  // Indexed by WindowOp.
  std::array<void (*)(const Windows& windows), 3> slide;

  // to[j * to_pitch + i] = from[i * from_pitch + j], for any elements of this size.
  void (*transpose)(const void* from, int64_t from_pitch, void* to, int64_t to_pitch, int64_t rows,
                    int64_t columns);

  void (*activate)(Activation mode, double alpha, const void* from, void* to, int64_t count);
  MapRow abs;
  MapRow complex_abs;

  double (*dot)(const void* a, const void* b, int64_t count);
  std::complex<double> (*complex_dot)(const void* a, const void* b, int64_t count);
  // Of at least one element.
  void (*extreme)(bool is_maximum, const void* from, int64_t count, void* result);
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
  // [from][to], between each dtype and its accumulator, and between each real float and f64.
  ByDType<ByDType<MapRow>> convert;
  // For the signed integers.
  ByDType<MapRow> integer_abs;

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
