#include "harness/runs/bench/peaks.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <latch>
#include <thread>

#include "harness/operators/calls.h"
#include "harness/support/posix.h"
#include "harness/targets/worker/arena.h"
#include "ops/cpu/machine.h"
#include "ops/cpu/memory.h"

namespace opjury::harness {
namespace {

double window_multiply_adds(const naive::Geometry& geometry, bool is_transposed) {
  const int64_t channels = geometry.channels / geometry.group;
  auto count = static_cast<double>(geometry.batch * channels) *
               static_cast<double>(geometry.output_channels);
  for (naive::Axis axis : geometry.axes) {
    if (is_transposed) std::swap(axis.input, axis.output);
    int64_t taps = 0;
    for (int64_t position = 0; position < axis.output; ++position) {
      const auto [first, end] = naive::taps_between(axis, position, 0, axis.input);
      taps += end - first;
    }
    count *= static_cast<double>(taps);
  }
  return count;
}

double multiply_adds_of(const Problem& problem) {
  const Operator& op = operator_of(problem.test);
  if (!op.products) return 0;
  if (op.window) return window_multiply_adds(geometry_of(problem.call), op.window->is_transposed);
  return static_cast<double>(element_count(*problem.outputs[0].shape) *
                             op.products->length(problem.test));
}

// The first of this process's cores, which is where OpenMP binds a worker's threads.
std::vector<int> first_cores(size_t most) {
  cpu_set_t allowed;
  check_system_call(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "list the cores");
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE && cores.size() < most; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

// Runs `work(share)` over and over on each core at once, and gives the slowest share's median.
double time_on_cores(std::span<const int> cores, const std::function<void(int64_t)>& work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kBurst{2};
  std::vector<double> medians(cores.size());
  std::latch ready(std::ssize(cores));
  const auto burst = [&](int64_t share) {
    cpu_set_t own{};
    CPU_SET(cores[share], &own);
    sched_setaffinity(0, sizeof own, &own);
    work(share);
    ready.arrive_and_wait();
    std::vector<double> times;
    for (const auto start = Clock::now(); times.size() < 3 || Clock::now() - start < kBurst;) {
      const auto before = Clock::now();
      work(share);
      times.push_back(std::chrono::duration<double>(Clock::now() - before).count());
    }
    medians[share] = median_of(std::move(times));
  };
  std::vector<std::jthread> threads;
  threads.reserve(cores.size());
  for (int64_t share = 0; share < std::ssize(cores); ++share) threads.emplace_back(burst, share);
  threads.clear();
  return std::ranges::max(medians);
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Work work_of(const Problem& problem) {
  int64_t bytes = 0;
  for (const auto* tensors : {&problem.call.inputs, &problem.outputs}) {
    // A broadcast tensor has more elements than memory, and one with gaps has fewer.
    for (const TensorSpec& tensor : *tensors)
      bytes += std::min(span_bytes(tensor), span_bytes({tensor.dtype, tensor.shape}));
  }
  return {multiply_adds_of(problem), bytes / 2};
}

PeakMeter::PeakMeter(const Problem& problem, int threads, const std::string& instruction_set)
    : work_(work_of(problem)),
      arithmetic_(ops::cpu::Machine({.instruction_set = instruction_set})
                      .isa()
                      .arithmetic(ops::cpu::accumulator_of(problem.call.inputs[0].dtype))),
      cores_(first_cores(threads)),
      source_(Tensor::empty(DType::u8, {work_.copied_bytes})),
      destination_(Tensor::empty(DType::u8, {work_.copied_bytes})) {
  // Pages that were never written are all one page of zeros.
  std::fill_n(source_.bytes(), work_.copied_bytes, std::byte{1});
}

double PeakMeter::time_multiply_adds() const {
  if (work_.multiply_adds == 0) return 0;
  constexpr int64_t kSteps = 20'000;
  const double seconds =
      time_on_cores(cores_, [&](int64_t /*share*/) { arithmetic_.multiply_in_registers(kSteps); });
  const int64_t done = kSteps * ops::cpu::kPeakChains * arithmetic_.lanes * std::ssize(cores_);
  return seconds * work_.multiply_adds / static_cast<double>(done);
}

double PeakMeter::time_copy() const {
  return time_on_cores(cores_, [&](int64_t share) {
    const ops::cpu::Range part = ops::cpu::share_of(work_.copied_bytes, share, std::ssize(cores_));
    std::copy_n(source_.bytes() + part.begin, part.size(), destination_.bytes() + part.begin);
  });
}

}  // namespace opjury::harness
