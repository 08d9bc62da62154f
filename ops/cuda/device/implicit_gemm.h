#pragma once

// A convolution as a product of matrices, pixels x depth by depth x filters, of which the first is
// never built: a table says where in X each step along the depth lies. gemm is one too.

#include "ops/cuda/device/window.h"

namespace opjury::ops::cuda {

// What one block computes.
struct Tile {
  int pixels;
  int filters;
  // Relative time for each product. Narrow tiles load more for each.
  int cost;
};
inline constexpr Tile kFloatTiles[] = {{64, 128, 20}, {128, 64, 21}, {128, 32, 25}, {256, 8, 50}};
inline constexpr Tile kDoubleTiles[] = {{128, 32, 1}};
inline constexpr Tile kTensorTiles[] = {{128, 128, 10}, {128, 64, 13}, {128, 32, 20}};

// Tensor cores take 16-bit channels eight at a time, so a step is that many rows of the weights.
constexpr int channels_per_step(int64_t element_bytes) { return element_bytes == 2 ? 8 : 1; }
// How many steps go through shared memory together.
constexpr int steps_per_stage(int64_t element_bytes) { return element_bytes == 2 ? 4 : 16; }

// Each tap that can miss the input has a bit, which a pixel sets if it does not miss there.
inline constexpr int kMostChecks = 30;
inline constexpr uint32_t kIsPixel = 1U << 30;  // clear past the last pixel
inline constexpr uint32_t kNever = 1U << 31;

// Offsets are added modulo 2^32, so a pixel's own may lie outside X.
struct alignas(8) Step {
  uint32_t offset = 0;
  uint32_t needs = kNever;
};
struct alignas(8) Pixel {
  uint32_t offset = 0;
  uint32_t passes = 0;

  constexpr bool reads(Step step) const { return (passes & step.needs) == step.needs; }
};

// A plain convolution. A transposed one is one for each remainder of its outputs by the strides.
struct Phase {
  int pixels = 0;
  int first_stage = 0;
  int stages = 0;
  int checks = 0;
  int64_t y_offset = 0;
  Divisor outputs[kSpatialAxes];
  // The tap of check i is at output * stride + check_shift[i], on that axis.
  int check_shift[kMostChecks]{};
  int8_t check_axis[kMostChecks]{};
};

inline constexpr int kPhasesPerLaunch = 8;

struct ImplicitGemm {
  DType dtype = DType::f32;
  int tile = 0;  // in the dtype's list
  Image x;
  Image y;  // with the strides of a phase
  int64_t x_group_stride = 0;
  int inputs[kSpatialAxes]{};
  int strides[kSpatialAxes]{};
  int filters = 0;  // in a group
  // Which way neighbouring threads go when they load X and when they store Y.
  bool loads_along_depth = false;
  bool stores_along_filters = false;
  bool stores_vectors = false;
  // It ends with a spare stage.
  const Step* steps = nullptr;
  // [group][tile of filters][stage][row][filter], with `stages` stages in all the phases.
  const void* weights = nullptr;
  int64_t stages = 0;
  const void* bias = nullptr;
  // Blocks are numbered by these, and then by tiles of pixels.
  Divisor filter_tiles;
  Divisor groups;
  Divisor phase_count;
  int64_t blocks = 0;
  Phase phases[kPhasesPerLaunch];

  // `y_offset` is negative past the last pixel.
  constexpr Pixel locate(const Phase& phase, int64_t group, int64_t number,
                         int64_t& y_offset) const {
    y_offset = -1;
    if (number >= phase.pixels) return {};
    y_offset = phase.y_offset + group * filters * y.channel;
    int64_t x_offset = group * x_group_stride;
    uint32_t passes = kIsPixel;
    for (int axis = kSpatialAxes - 1; axis >= 0; --axis) {
      const int64_t position = phase.outputs[axis].take(number);
      const auto start = static_cast<int>(position * strides[axis]);
      x_offset += start * x.spatial[axis];
      y_offset += position * y.spatial[axis];
      for (int i = 0; i < phase.checks; ++i) {
        const int at = start + phase.check_shift[i];
        if (phase.check_axis[i] == axis && at >= 0 && at < inputs[axis]) passes |= 1U << i;
      }
    }
    y_offset += number * y.batch;
    return {static_cast<uint32_t>(x_offset + number * x.batch), passes};
  }
};
void launch(const ImplicitGemm& gemm, Stream stream);

// Lays weights out for an ImplicitGemm, with zeros in the rows and filters that fill up its tiles.
struct Packing {
  int element_bytes = 4;
  const void* from = nullptr;
  void* to = nullptr;
  // Where each row starts in a filter of W; negative for a row of zeros.
  const int64_t* row_offsets = nullptr;
  int64_t group_stride = 0;
  int64_t filter_stride = 0;
  int64_t filters = 0;
  Divisor tile_filters;
  Divisor rows;
  Divisor filter_tiles;
  int64_t elements = 0;
};
void launch(const Packing& packing, Stream stream);

}  // namespace opjury::ops::cuda
