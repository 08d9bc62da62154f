#include "oracles/naive/blocked_conv.h"

#include <map>

#include "oracles/naive/blocked_sums.h"

namespace opjury::naive {
namespace {

class BlockedConvolution {
 public:
  BlockedConvolution(const Geometry& geometry, bool is_transposed, Inputs inputs,
                     ReferenceOutput& y)
      : geometry_(geometry),
        x_(inputs[0].reals),
        y_(y),
        channels_(geometry.channels / geometry.group),
        filters_(geometry.output_channels / geometry.group),
        x_plane_(element_count(geometry.each(&Axis::input))),
        y_plane_(element_count(geometry.each(&Axis::output))),
        kernel_(element_count(geometry.each(&Axis::kernel))),
        arithmetic_(inputs, y.values.dtype),
        whole_(are_whole(inputs)) {
    std::vector<int64_t> in_filter;
    for (int64_t c = 0; c < channels_; ++c) {
      for (int64_t tap = 0; tap < kernel_; ++tap)
        in_filter.push_back(kernel_ * kernel_number(geometry, is_transposed, 0, c) + tap);
    }
    const int64_t filter_step = kernel_ * (is_transposed ? 1 : channels_);
    for (int64_t first = 0; first < geometry.output_channels; first += filters_) {
      const double* w = &inputs[1].reals[first * channels_ * kernel_];
      groups_.emplace_back(
          channels_ * kernel_, filters_,
          inputs.size() == 3 ? std::span(inputs[2].reals).subspan(first, filters_)
                             : std::span<const double>(),
          [&](int64_t place, int64_t m) { return w[m * filter_step + in_filter[place]]; });
    }
  }

  void add_window(int64_t n, int64_t position, std::span<const Tap> taps) {
    // A large kernel on a small input gives nearly every window taps of its own.
    constexpr size_t kMostBatches = 256;
    // And a very long one would make even a few windows fill the memory.
    constexpr int64_t kMostFactors = 1 << 22;
    if (batches_.size() == kMostBatches || waiting_factors_ > kMostFactors) finish();
    waiting_factors_ += channels_ * std::ssize(taps);
    kernel_taps_.clear();
    for (const Tap& tap : taps) kernel_taps_.push_back(tap.kernel);
    Batch& batch = batches_[kernel_taps_];
    batch.outputs.push_back(n * geometry_.output_channels * y_plane_ + position);
    for (const Tap& tap : taps)
      batch.inputs.push_back(n * geometry_.channels * x_plane_ + tap.input);
    if (batch.outputs.size() == BlockedSums::kRows) compute(kernel_taps_, batch);
  }

  void finish() {
    for (auto& [kernel_taps, batch] : batches_) {
      if (!batch.outputs.empty()) compute(kernel_taps, batch);
    }
    batches_.clear();
  }

 private:
  // Windows with the same taps of the kernel. For the first channel: where each is written, and
  // where each of its taps reads.
  struct Batch {
    Dims outputs;
    Dims inputs;
  };

  void compute(const Dims& kernel_taps, Batch& batch) {
    const int64_t rows = std::ssize(batch.outputs);
    const int64_t taps = std::ssize(kernel_taps);
    Dims places;
    for (int64_t c = 0; c < channels_; ++c) {
      for (int64_t tap : kernel_taps) places.push_back(c * kernel_ + tap);
    }
    factors_.resize(std::max(factors_.size(), rows * places.size()));
    for (int64_t group = 0; group < geometry_.group; ++group) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const double* from = &x_[group * channels_ * x_plane_ + batch.inputs[row * taps + tap]];
          double* to = &factors_[row * places.size() + tap];
          for (int64_t c = 0; c < channels_; ++c) to[c * taps] = from[c * x_plane_];
        }
      }
      groups_[group].add_up(rows, factors_.data(), places, [&](int64_t m, auto sums) {
        const int64_t plane = (group * filters_ + m) * y_plane_;
        for (int64_t row = 0; row < rows; ++row)
          store(y_, plane + batch.outputs[row], sums[row].total(arithmetic_, whole_));
      });
    }
    waiting_factors_ -= rows * std::ssize(places);
    batch.outputs.clear();
    batch.inputs.clear();
  }

  const Geometry& geometry_;
  const std::vector<double>& x_;
  ReferenceOutput& y_;
  // In each group.
  int64_t channels_;
  int64_t filters_;
  int64_t x_plane_;
  int64_t y_plane_;
  int64_t kernel_;
  Arithmetic arithmetic_;
  bool whole_;
  std::vector<BlockedSums> groups_;
  std::map<Dims, Batch> batches_;
  int64_t waiting_factors_ = 0;
  Dims kernel_taps_;
  std::vector<double> factors_;
};

}  // namespace

void convolve_in_blocks(const Geometry& geometry, bool is_transposed, Inputs inputs,
                        ReferenceOutput& y) {
  BlockedConvolution blocked(geometry, is_transposed, inputs, y);
  for (int64_t n = 0; n < geometry.batch; ++n) {
    for_each_window(geometry, is_transposed ? transposed_taps : sliding_taps,
                    [&](int64_t position, std::span<const Tap> taps) {
                      blocked.add_window(n, position, taps);
                    });
  }
  blocked.finish();
}

}  // namespace opjury::naive
