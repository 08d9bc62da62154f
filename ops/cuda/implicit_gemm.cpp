#include "ops/cuda/implicit_gemm.h"

#include "ops/cuda/copy.h"
#include "ops/cuda/window.h"

namespace opjury::ops::cuda {
namespace {

int64_t padded_channels(const Window& window) {
  const int width = channels_per_step(size_of(window.dtype));
  return parts_of(window.channels, width) * width;
}

// X's loops, but for the channels, with the strides of `first` and `second`.
Loops pixel_loops(const Window& window, const Image& first, const Image& second) {
  Loops loops{{window.batch, {first.batch, second.batch}}};
  for (int i = 0; i < kSpatialAxes; ++i)
    loops.push_back({window.axes[i].input, {first.spatial[i], second.spatial[i]}});
  return loops;
}

int64_t last_offset(const Window& window, const Image& x) {
  int64_t offset = (window.groups * padded_channels(window) - 1) * x.channel;
  for (const Loop& loop : pixel_loops(window, x, x)) offset += (loop.size - 1) * loop.strides[0];
  return offset;
}

// Channels last, with each group's channels filled up to a whole number of steps.
Image repacked_x(const Window& window) {
  Image x{.channel = 1};
  int64_t stride = window.groups * padded_channels(window);
  for (int i = kSpatialAxes - 1; i >= 0; stride *= window.axes[i--].input) x.spatial[i] = stride;
  x.batch = stride;
  return x;
}

bool has_readable_layout(const Window& window) {
  const int width = channels_per_step(size_of(window.dtype));
  return width == 1 || (window.channels % width == 0 && has_channel_vectors(window.x, width));
}

std::span<const Tile> tiles_for(DType dtype) {
  if (dtype == DType::f32) return kFloatTiles;
  return dtype == DType::f64 ? std::span<const Tile>(kDoubleTiles) : kTensorTiles;
}

int choose_tile(const Window& window, bool split_finely) {
  const std::span<const Tile> tiles = tiles_for(window.dtype);
  if (split_finely) return static_cast<int>((window.filters + window.channels) % std::ssize(tiles));
  const auto cost = [&](const Tile& tile) {
    return parts_of(window.filters, tile.filters) * tile.filters * tile.cost;
  };
  return static_cast<int>(std::ranges::min_element(tiles, {}, cost) - tiles.begin());
}

// Whether each `lanes` pixels of a single phase are an aligned vector of Y.
bool has_pixel_vectors(const Window& window, int64_t lanes) {
  Loops loops{{window.batch, {window.y.batch}}};
  for (int i = 0; i < kSpatialAxes; ++i)
    loops.push_back({window.axes[i].output, {window.y.spatial[i]}});
  int64_t run = 1;
  for (; !loops.empty() && (loops.back().size == 1 || loops.back().strides[0] == run);
       loops.pop_back())
    run *= loops.back().size;
  return run % lanes == 0 && window.y.channel % lanes == 0 &&
         std::ranges::all_of(loops, [&](const Loop& loop) { return loop.strides[0] % lanes == 0; });
}

}  // namespace

std::optional<GemmPlan> GemmPlan::of(const Window& window, const Queue& queue) {
  // With fewer, nearly all of each tile would be padding.
  const int64_t fewest_filters = queue.split_finely && window.groups <= 8 ? 1 : 4;
  if (window.filters < fewest_filters || window.channels == 0 || !has_small_images(window))
    return std::nullopt;
  auto inputs = static_cast<double>(window.batch * window.groups * padded_channels(window));
  for (const Slide& axis : window.axes) inputs *= static_cast<double>(axis.input);
  if (inputs > INT32_MAX || window.outputs() > INT32_MAX) return std::nullopt;

  Window as_read = window;
  if (!has_readable_layout(window)) as_read.x = repacked_x(window);
  if (last_offset(window, as_read.x) > INT32_MAX) return std::nullopt;
  const std::optional<GemmSteps> table = gemm_steps(as_read);
  if (!table) return std::nullopt;
  return GemmPlan(window, as_read.x, *table, queue);
}

GemmPlan::GemmPlan(const Window& window, const Image& read_x, const GemmSteps& table,
                   const Queue& queue)
    : window_(window),
      queue_(queue),
      phases_(table.phases),
      steps_(queue.upload(table.steps)),
      row_offsets_(queue.upload(table.row_offsets)),
      rows_(std::ssize(table.row_offsets)),
      job_{.dtype = window.dtype,
           .tile = choose_tile(window, queue.split_finely),
           .x = read_x,
           .y = window.y,
           .x_group_stride = padded_channels(window) * read_x.channel,
           .filters = static_cast<int>(window.filters),
           .loads_along_depth = read_x.has_inner_channels(),
           .stores_along_filters = window.y.has_inner_channels(),
           .steps = static_cast<const Step*>(steps_.get()),
           .stages = phases_.back().first_stage + phases_.back().stages,
           .groups = Divisor(window.groups)} {
  tile_ = tiles_for(window.dtype)[job_.tile];
  job_.filter_tiles = Divisor(parts_of(window.filters, tile_.filters));
  const bool is_transposed = window.sliding == Sliding::transposed;
  for (int i = 0; i < kSpatialAxes; ++i) {
    job_.inputs[i] = static_cast<int>(window.axes[i].input);
    job_.strides[i] = is_transposed ? 1 : static_cast<int>(window.axes[i].stride);
    if (is_transposed) job_.y.spatial[i] *= window.axes[i].stride;
  }
  const int64_t lanes = kVectorBytes / size_of(window.dtype);
  job_.stores_vectors = job_.stores_along_filters
                            ? window.filters % lanes == 0 && has_channel_vectors(window.y, lanes)
                            : phases_.size() == 1 && has_pixel_vectors(window, lanes);
}

Memory GemmPlan::pack(const void* weights) const {
  const int64_t bytes = size_of(window_.dtype);
  const int64_t elements = window_.groups * job_.filter_tiles.value() * rows_ * tile_.filters;
  Memory packed = queue_.scratch(elements * bytes);
  if (elements == 0) return packed;
  launch(Packing{static_cast<int>(bytes), weights, packed.get(),
                 static_cast<const int64_t*>(row_offsets_.get()), window_.weights_group_stride,
                 window_.weights.batch, window_.filters, Divisor(tile_.filters), Divisor(rows_),
                 job_.filter_tiles, elements},
         queue_.stream);
  return packed;
}

Memory GemmPlan::repack_x(const void* x) const {
  const int64_t size = size_of(window_.dtype);
  const int64_t bytes = (last_offset(window_, job_.x) + 1) * size;
  Memory memory = queue_.scratch(bytes);
  if (padded_channels(window_) != window_.channels)
    fill_bytes(memory.get(), 0, bytes, queue_.stream);
  Loops loops = pixel_loops(window_, job_.x, window_.x);
  loops.push_back({window_.groups, {job_.x_group_stride, window_.channels * window_.x.channel}});
  loops.push_back({window_.channels, {1, window_.x.channel}});
  copy({static_cast<std::byte*>(memory.get()), static_cast<const std::byte*>(x), loops}, size,
       queue_);
  return memory;
}

void GemmPlan::run(const void* x, const Memory& packed, const void* bias, void* y) const {
  const bool needs_repacking =
      size_of(window_.dtype) == 2 && (!has_readable_layout(window_) || !are_aligned({x}));
  const Memory repacked = needs_repacking ? repack_x(x) : nullptr;
  ImplicitGemm job = job_;
  job.x.data = needs_repacking ? repacked.get() : const_cast<void*>(x);
  job.y.data = y;
  job.weights = packed.get();
  job.bias = bias;
  job.stores_vectors = job.stores_vectors && are_aligned({y});
  for (std::span<const Phase> rest = phases_; !rest.empty();) {
    const auto phases = rest.first(std::min<size_t>(rest.size(), kPhasesPerLaunch));
    rest = rest.subspan(phases.size());
    std::ranges::copy(phases, job.phases);
    job.phase_count = Divisor(std::ssize(phases));
    job.blocks = parts_of(std::ranges::max(phases, {}, &Phase::pixels).pixels, tile_.pixels) *
                 std::ssize(phases) * window_.groups * job.filter_tiles.value();
    launch(job, queue_.stream);
  }
}

}  // namespace opjury::ops::cuda
