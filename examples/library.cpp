// The ops library without the harness: a blur and a pool on a channels-last image.

#include <cstdio>
#include <numeric>
#include <vector>

#include "ops/ops.h"

int main() try {
  using opjury::Tensor;
  namespace ops = opjury::ops;

  // [N, C, H, W] = [1, 3, 8, 8], with the channels innermost.
  std::vector<float> pixels(3 * 8 * 8);
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  const Tensor image = Tensor::view(pixels.data(), {1, 3, 8, 8}, {192, 1, 24, 3});

  const std::vector<float> taps(3 * 3 * 3, 1.0F);
  const Tensor box = Tensor::view(taps.data(), {3, 1, 3, 3});
  const Tensor blurred = ops::conv(image, box, {.pads = {1, 1, 1, 1}, .group = 3}).run();

  // Into memory of our own.
  std::vector<float> peaks(3);
  Tensor out = Tensor::view(peaks.data(), {1, 3, 1, 1});
  ops::max_pool(blurred, {.kernel_shape = {8, 8}}).run_into(out);

  std::printf("strides %s, peaks %g %g %g\n", opjury::list_text(blurred.strides()).c_str(),
              peaks[0], peaks[1], peaks[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
