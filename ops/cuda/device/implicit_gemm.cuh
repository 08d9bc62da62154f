#pragma once

#include "ops/cuda/device/gemm_cores.cuh"

namespace opjury::ops::cuda {
namespace {

template <class Core>
struct GemmShared {
  union {
    typename Core::Stage stages[Core::kStages];
    Wide<typename Core::T> sums[(Core::kPixels + kBankPadding) * (Core::kFilters + kBankPadding)];
  };
  int64_t y_offsets[Core::kPixels];
  Pixel pixels[Core::kPixels];
};

// Adds the bias to the sums, which lie in lines along Y's memory, and stores kWidth at a time.
template <class Core, bool kAlongFilters, int kWidth>
OPJURY_INLINE void write_tile(const ImplicitGemm& job, const GemmShared<Core>& shared,
                              int64_t group, int first_filter) {
  using T = typename Core::T;
  using W = Wide<T>;
  constexpr int kLine = kAlongFilters ? Core::kFilters : Core::kPixels;
  const T* const bias = static_cast<const T*>(job.bias);
#pragma unroll 2
  for (int i = threadIdx.x * kWidth; i < Core::kPixels * Core::kFilters;
       i += kGemmThreads * kWidth) {
    const int line = i / kLine;
    const int along = i % kLine;
    const int filter = first_filter + (kAlongFilters ? along : line);
    const int64_t pixel = shared.y_offsets[kAlongFilters ? line : along];
    if (pixel < 0 || filter >= job.filters) continue;
    Vector<W, kWidth> sums = load<kWidth>(&shared.sums[line * (kLine + kBankPadding) + along]);
    if (bias != nullptr) {
      // NOLINTNEXTLINE(bugprone-branch-clone): only where kWidth is 1
      constexpr int kBiases = kAlongFilters ? kWidth : 1;
      const auto biases = converted<W>(load<kBiases>(bias + group * job.filters + filter));
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) sums[lane] += biases[lane % kBiases];
    }
    store(static_cast<T*>(job.y.data) + pixel + filter * job.y.channel, converted<T>(sums));
  }
}

// The loads run kStages - 1 stages ahead of the products, so one barrier for each stage is enough:
// past it, this stage has arrived, and all have left the one that is loaded next.
template <class Core>
OPJURY_INLINE void multiply_stages(Core& core, typename Core::Stage* buffers, int stages) {
  constexpr int kAhead = Core::kStages - 1;
  int loaded = 0;  // the buffer that is filled next
#pragma unroll 1
  for (int stage = -kAhead; stage < stages; ++stage) {
    const int next = loaded == kAhead ? 0 : loaded + 1;
    if (stage >= 0) {
      await_copies<kAhead - 1>();
      __syncthreads();
    }
    if (stage + kAhead < stages) core.load_stage(buffers[loaded], stage + kAhead);
    commit_copies();
    if (stage >= 0) core.multiply(buffers[next]);
    loaded = next;
  }
}

template <class Core>
__global__ void __launch_bounds__(kGemmThreads, Core::kBlocksPerProcessor)
    implicit_gemm(const __grid_constant__ ImplicitGemm job) {
  using T = typename Core::T;
  GemmShared<Core>& shared = shared_memory<GemmShared<Core>>();
  int64_t pixel_tile = blockIdx.x;
  const auto filter_tile = static_cast<int>(job.filter_tiles.take(pixel_tile));
  const int64_t group = job.groups.take(pixel_tile);
  const Phase& phase = job.phases[job.phase_count.take(pixel_tile)];
  const int64_t first_pixel = pixel_tile * Core::kPixels;
  if (first_pixel >= phase.pixels) return;

#pragma unroll 1
  for (int i = threadIdx.x; i < Core::kPixels; i += kGemmThreads) {
    int64_t y_offset = 0;
    shared.pixels[i] = job.locate(phase, group, first_pixel + i, y_offset);
    shared.y_offsets[i] = y_offset;
  }
  __syncthreads();

  const int64_t first_stage =
      (group * job.filter_tiles.value() + filter_tile) * job.stages + phase.first_stage;
  Core core({static_cast<const T*>(job.x.data),
             static_cast<const T*>(job.weights) + first_stage * (Core::kDepth * Core::kFilters),
             job.steps + phase.first_stage * steps_per_stage(sizeof(T)), shared.pixels,
             job.loads_along_depth});
  multiply_stages(core, shared.stages, phase.stages);
  __syncthreads();
  core.store_sums(shared.sums, job.stores_along_filters);
  __syncthreads();

  const int first_filter = filter_tile * Core::kFilters;
  if (job.stores_along_filters) {
    if (job.stores_vectors)
      return write_tile<Core, true, kLanes<T>>(job, shared, group, first_filter);
    return write_tile<Core, true, 1>(job, shared, group, first_filter);
  }
  if (job.stores_vectors)
    return write_tile<Core, false, kLanes<T>>(job, shared, group, first_filter);
  write_tile<Core, false, 1>(job, shared, group, first_filter);
}

template <class Core>
void launch_core(const ImplicitGemm& gemm, Stream stream) {
  launch(implicit_gemm<Core>, {gemm.blocks, kGemmThreads, sizeof(GemmShared<Core>)}, gemm, stream);
}

template <int kTile, int kOwnPixels, int kOwnFilters>
using FloatCore = ScalarCore<float, kFloatTiles[kTile].pixels, kFloatTiles[kTile].filters,
                             kOwnPixels, kOwnFilters>;
using DoubleCore = ScalarCore<double, kDoubleTiles[0].pixels, kDoubleTiles[0].filters, 8, 4>;
template <class T, int kTile>
using HalfCore = TensorCore<T, kTensorTiles[kTile].pixels, kTensorTiles[kTile].filters>;

template <class T>
void launch_tensor_cores(const ImplicitGemm& gemm, Stream stream) {
  constexpr std::array kLaunches{launch_core<HalfCore<T, 0>>, launch_core<HalfCore<T, 1>>,
                                 launch_core<HalfCore<T, 2>>};
  kLaunches.at(gemm.tile)(gemm, stream);
}

template <class Unit>
__global__ void pack_weights(const __grid_constant__ Packing job) {
  int64_t group = thread_in_grid();
  if (group >= job.elements) return;
  const int64_t column = job.tile_filters.take(group);
  const int64_t row = job.row_offsets[job.rows.take(group)];
  const int64_t filter = job.filter_tiles.take(group) * job.tile_filters.value() + column;
  Unit weight = 0;
  if (row >= 0 && filter < job.filters)
    weight = static_cast<const Unit*>(
        job.from)[group * job.group_stride + filter * job.filter_stride + row];
  static_cast<Unit*>(job.to)[thread_in_grid()] = weight;
}

}  // namespace

void launch(const ImplicitGemm& gemm, Stream stream) {
  if (gemm.dtype == DType::f16) return launch_tensor_cores<F16>(gemm, stream);
  if (gemm.dtype == DType::bf16) return launch_tensor_cores<BF16>(gemm, stream);
  if (gemm.dtype == DType::f64) return launch_core<DoubleCore>(gemm, stream);
  constexpr std::array kLaunches{launch_core<FloatCore<0, 8, 8>>, launch_core<FloatCore<1, 8, 8>>,
                                 launch_core<FloatCore<2, 8, 4>>, launch_core<FloatCore<3, 4, 4>>};
  kLaunches.at(gemm.tile)(gemm, stream);
}

void launch(const Packing& packing, Stream stream) {
  launch(packing.element_bytes == 8   ? pack_weights<Word<8>>
         : packing.element_bytes == 4 ? pack_weights<Word<4>>
                                      : pack_weights<Word<2>>,
         grid_of_threads(packing.elements), packing, stream);
}

}  // namespace opjury::ops::cuda
