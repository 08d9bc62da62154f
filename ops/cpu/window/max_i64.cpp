// Max pooling of i64, which no float type holds exactly, one output at a time.

#include <vector>

#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

class MaxPoolOfI64 {
 public:
  MaxPoolOfI64(const Machine& machine, const SlidingProblem& problem)
      : x_(problem.x),
        y_(problem.y),
        indices_(problem.indices),
        plane_strides_(problem.index_strides()),
        channels_(problem.groups),
        threads_(machine.threads_for(8 * cycles_across_groups(machine, problem))) {
    for (int i = kPixelAxes - 1; i >= 0; --i) {
      const SlidingAxis& axis = problem.axes[i];
      for (int64_t output = 0; output < axis.outputs; ++output) {
        windows_[i].push_back(axis.window(output));
      }
      input_steps_[i] = axis.input_step;

      pixels_ *= axis.outputs;
    }
  }

  void run(Tensors inputs, Tensors outputs) const {
    // Channels that lie together are finished together.
    const int64_t block = x_.channel_stride == 1 ? channels_ : std::min<int64_t>(channels_, 8);
    parallel_for(threads_, divide_up(channels_, block) * pixels_, [&](Range tasks) {
      std::vector<Offsets> taps;
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const Offsets output = list_taps(task % pixels_, taps);
        const int64_t first = task / pixels_ * block;
        search(inputs[0], outputs, taps, output, {first, std::min(channels_, first + block)});
      }
    });
  }

 private:
  // Lists each tap's place in X and its index. Gives the pixel's places in the two outputs.
  Offsets list_taps(int64_t pixel, std::vector<Offsets>& taps) const {
    std::array<Loop, kPixelAxes> loops{};
    Offsets start{};
    Offsets output{};
    for (int i = kPixelAxes - 1; i >= 0; pixel /= std::ssize(windows_[i--])) {
      const int64_t position = pixel % std::ssize(windows_[i]);
      const Window& window = windows_[i][position];
      loops[i] = {window.taps, input_steps_[i] * x_.strides[i],
                  input_steps_[i] * plane_strides_[i]};
      start.from += window.first_input * x_.strides[i];
      start.to += window.first_input * plane_strides_[i];
      output.from += position * y_.strides[i];
      if (indices_) output.to += position * indices_->strides[i];
    }
    taps.clear();
    for_each_step(LoopNest(loops), start, [&](Offsets tap) { taps.push_back(tap); });
    // A window with no input has no right answer, and takes the first element.
    if (taps.empty()) taps.push_back({});
    return output;
  }

  void search(const Tensor& input, Tensors outputs, std::span<const Offsets> taps, Offsets output,
              Range channels) const {
    for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
      const int64_t* x = input.data<int64_t>() + channel * x_.channel_stride;
      const auto best =
          std::ranges::max_element(taps, {}, [&](Offsets tap) { return x[tap.from]; });
      outputs[0].data<int64_t>()[output.from + channel * y_.channel_stride] = x[best->from];
      if (indices_) {
        outputs[1].data<int64_t>()[output.to + channel * indices_->channel_stride] = best->to;
      }
    }
  }

  Image x_;
  Image y_;
  std::optional<Image> indices_;
  PixelDims plane_strides_;
  int64_t channels_;
  int threads_;
  int64_t pixels_ = 1;
  std::array<std::vector<Window>, kPixelAxes> windows_;
  PixelDims input_steps_{};
};

}  // namespace

Kernel max_pool_of_i64(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<MaxPoolOfI64>(machine, problem);
}

}  // namespace opjury::ops::cpu
