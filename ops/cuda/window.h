#pragma once

// The choice of a kernel for a convolution or a pool.

#include "ops/cuda/device/stencil.h"
#include "ops/cuda/kernels.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cuda {

// Its last `spatial_axes` axes are spatial, and the one before is the channel.
Image image_of(const Tensor& tensor, size_t spatial_axes);

// The sizes, X and Y of a pool; a convolution has more to fill in.
Window window_of(WindowOp op, Sliding sliding, const SpatialProblem& problem, const Tensor& x,
                 const Tensor& y);

// Whether channels are adjacent, and every other stride is a whole number of vectors.
bool has_channel_vectors(const Image& image, int64_t lanes);

// Whether every position along an axis, and every offset inside an image, fits easily in 32 bits.
bool has_small_images(const Window& window);

// Whether run_window will use a stencil, which needs weights with the channel innermost.
bool suits_stencil(const Window& window);

// By a stencil, or else by the general kernel.
void run_window(Window window, Tensors inputs, Tensors outputs, Stream stream);

}  // namespace opjury::ops::cuda
