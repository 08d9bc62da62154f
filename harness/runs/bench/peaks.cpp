#include "harness/runs/bench/peaks.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <latch>
#include <thread>

#include "harness/operators/builtin/least_work.h"
#include "harness/support/posix.h"
#include "harness/targets/worker/arena.h"
#include "ops/cpu/machine.h"
#include "ops/cpu/memory.h"

namespace opjury::harness {
namespace {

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
  // A broadcast tensor has more elements than memory, and one with gaps has fewer.
  const auto bytes_of = [](const TensorSpec& tensor) {
    return std::min(span_bytes(tensor), span_bytes({tensor.dtype, tensor.shape}));
  };
  int64_t bytes = 0;
  for (const TensorSpec& output : problem.outputs) bytes += bytes_of(output);
  for (size_t i = 0; i < problem.call.inputs.size(); ++i)
    bytes += must_read(problem.test, i) ? bytes_of(problem.call.inputs[i]) : 0;
  return {least_multiply_adds(problem.test), bytes / 2};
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
