#pragma once

// Depthwise convolutions and pools in one or two dimensions, with 32-bit offsets inside an image.
// A thread computes a strip of outputs along one axis, for one channel or for 16 bytes of them.

#include "ops/cuda/device/window.h"

namespace opjury::ops::cuda {

inline constexpr DTypeSet kStencilDTypes = {DType::f32, DType::f16, DType::bf16};

constexpr int strip_length(int lanes) { return lanes == 1 ? 8 : 4; }

struct StencilAxis {
  int input;
  int output;
  int kernel;
  int stride;
  int dilation;
  int pad_begin;
  // The positions whose taps an average counts.
  int counted_begin;
  int counted_end;
  int x_stride;
  int y_stride;
  int weight_stride;

  constexpr int counted_taps(int start) const {
    if (dilation == 1)
      return std::min(start + kernel, counted_end) - std::max(start, counted_begin);
    int count = 0;
    for (int at = start; at < start + kernel * dilation; at += dilation)
      count += at >= counted_begin && at < counted_end ? 1 : 0;
    return count;
  }
};

struct Stencil {
  WindowOp op = WindowOp::convolve;
  DType dtype = DType::f32;
  int lanes = 1;
  Image x;
  Image y;
  const void* weights = nullptr;  // with adjacent channels adjacent
  const void* bias = nullptr;
  float divisor = 0;  // 0 to count the taps
  StencilAxis along{};
  StencilAxis across{};
  // Threads are numbered by vector, strip, line and image, or else by line, strip, vector and
  // image.
  bool channels_inner = false;
  Divisor vectors;
  Divisor strips;
  Divisor lines;
  int64_t threads = 0;
};
void launch(const Stencil& stencil, Stream stream);

}  // namespace opjury::ops::cuda
