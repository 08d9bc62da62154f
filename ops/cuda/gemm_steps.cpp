#include "ops/cuda/gemm_steps.h"

namespace opjury::ops::cuda {
namespace {

constexpr int64_t kMostPhases = 512;
constexpr double kMostSteps = 1 << 24;

// A tap of one or more axes: where it lies in X from a pixel, and in W, and what it needs.
struct Tap {
  int64_t x = 0;
  int64_t weight = 0;
  uint32_t needs = kIsPixel;
};

int64_t phases_along(const Window& window, int axis) {
  const Slide& slide = window.axes[axis];
  return window.sliding == Sliding::transposed ? std::min(slide.stride, slide.output) : 1;
}

// Adds an axis to the phase, for the outputs with this remainder, and gives its taps. Taps that
// never meet the input are left out.
std::vector<Tap> add_axis(const Window& window, int axis, int64_t remainder, Phase& phase) {
  const Slide& slide = window.axes[axis];
  const bool is_transposed = window.sliding == Sliding::transposed;
  const int64_t outputs =
      is_transposed ? parts_of(slide.output - remainder, slide.stride) : slide.output;
  const int64_t last_start = (outputs - 1) * (is_transposed ? 1 : slide.stride);
  phase.outputs[axis] = Divisor(outputs);
  phase.pixels *= static_cast<int>(outputs);
  phase.y_offset += remainder * window.y.spatial[axis];

  std::vector<Tap> taps;
  for (int64_t k = 0; k < slide.kernel; ++k) {
    int64_t shift = k * slide.dilation - slide.pad_begin;
    if (is_transposed) {
      if ((remainder - shift) % slide.stride != 0) continue;
      shift = (remainder - shift) / slide.stride;
    }
    if (shift >= slide.input || last_start + shift < 0) continue;
    Tap& tap =
        taps.emplace_back(Tap{shift * window.x.spatial[axis], k * window.weights.spatial[axis]});
    if (shift >= 0 && last_start + shift < slide.input) continue;
    const int check = phase.checks++;
    if (check >= kMostChecks) break;
    phase.check_axis[check] = static_cast<int8_t>(axis);
    phase.check_shift[check] = static_cast<int>(shift);
    tap.needs |= 1U << check;
  }
  return taps;
}

std::vector<Tap> product_of(const std::vector<Tap>& outer, const std::vector<Tap>& inner) {
  std::vector<Tap> taps;
  for (const Tap& a : outer) {
    for (const Tap& b : inner) taps.push_back({a.x + b.x, a.weight + b.weight, a.needs | b.needs});
  }
  return taps;
}

// The depth follows X's memory, so that neighbouring steps read neighbouring elements.
void add_steps(const Window& window, const std::vector<Tap>& taps, GemmSteps& table) {
  const int width = channels_per_step(size_of(window.dtype));
  const int64_t vectors = parts_of(window.channels, width);
  const bool channels_inner = window.x.has_inner_channels();
  for (int64_t i = 0; i < vectors * std::ssize(taps); ++i) {
    const Tap& tap = taps[channels_inner ? i / vectors : i % std::ssize(taps)];
    const int64_t first = (channels_inner ? i % vectors : i / std::ssize(taps)) * width;
    table.steps.push_back({static_cast<uint32_t>(tap.x + first * window.x.channel), tap.needs});
    for (int64_t c = first; c < first + width; ++c)
      table.row_offsets.push_back(c < window.channels ? tap.weight + c * window.weights.channel
                                                      : -1);
  }
}

}  // namespace

std::optional<GemmSteps> gemm_steps(const Window& window) {
  const int64_t bytes = size_of(window.dtype);
  const int per_stage = steps_per_stage(bytes);
  int64_t phases = 1;
  auto depth = static_cast<double>(window.channels);
  for (int axis = 0; axis < kSpatialAxes; ++axis) {
    phases *= phases_along(window, axis);
    depth *= static_cast<double>(window.axes[axis].kernel);
  }
  if (phases > kMostPhases || depth > kMostSteps) return std::nullopt;

  GemmSteps table;
  for (int64_t number = 0; number < phases; ++number) {
    Phase phase{.pixels = static_cast<int>(window.batch),
                .first_stage = static_cast<int>(table.steps.size() / per_stage)};
    std::vector<Tap> taps(1);
    int64_t rest = number;
    for (int axis = kSpatialAxes - 1; axis >= 0; rest /= phases_along(window, axis--))
      taps = product_of(add_axis(window, axis, rest % phases_along(window, axis), phase), taps);
    if (phase.checks > kMostChecks) return std::nullopt;
    add_steps(window, taps, table);
    const int64_t stages = parts_of(std::ssize(table.steps), per_stage);
    table.steps.resize(stages * per_stage);
    table.row_offsets.resize(table.steps.size() * channels_per_step(bytes), -1);
    phase.stages = static_cast<int>(stages - phase.first_stage);
    table.phases.push_back(phase);
  }
  table.steps.resize(table.steps.size() + per_stage);
  return table;
}

}  // namespace opjury::ops::cuda
