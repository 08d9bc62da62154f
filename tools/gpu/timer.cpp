// Times the library on a device, on each case of a file, and checks no result. So it takes seconds
// where `opjury bench` takes minutes, and it can time the calls that allocate for themselves.

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "harness/runs/bench/peaks.h"
#include "harness/sources/files/case_files.h"
#include "ops/cuda/runtime.h"
#include "ops/run.h"
#include "oracles/values.h"

namespace opjury::harness {
namespace {

constexpr int kRounds = 9;
constexpr int kCallsInRound = 10;

// Between -1 and 1. Zeros would draw less power, and so run at a higher clock.
Tensor random_block(DType dtype, int64_t count) {
  Values values(dtype, {count});
  std::mt19937 random(count);
  for (double& value : values.reals) value = std::ldexp(static_cast<double>(random()), -31) - 1;
  return to_tensor(values, dtype).to(Device::cuda());
}

Tensor random_tensor(const TensorSpec& spec) {
  constexpr int64_t kLongestBlock = 100'003;
  Tensor tensor = Tensor::empty(Device::cuda(), spec.dtype, *spec.shape, spec.strides);
  const int64_t count = *checked_span(tensor.shape(), tensor.strides());
  const int64_t size = size_of(spec.dtype);
  const Tensor block = random_block(spec.dtype, std::min(count, kLongestBlock));
  for (int64_t done = 0; done < count; done += block.size()) {
    ops::cuda::copy_bytes(tensor.bytes() + done * size, block.bytes(),
                          std::min(block.size(), count - done) * size, nullptr);
  }
  ops::cuda::wait_for_device();
  return tensor;
}

double median_seconds(const std::function<void()>& call) {
  std::vector<double> rounds;
  rounds.reserve(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    // The device is busy with this one while the others are queued.
    call();
    rounds.push_back(ops::cuda::device_seconds(nullptr, [&] {
      for (int i = 0; i < kCallsInRound; ++i) call();
    }));
  }
  return median_of(rounds) / kCallsInRound;
}

// Prints the seconds of a plan's run, and of a call that is given no plan and no outputs.
void time_case(const Case& test) {
  std::vector<Tensor> inputs;
  std::ranges::transform(test.actual_call().inputs, std::back_inserter(inputs), random_tensor);
  std::vector<Tensor> outputs;
  const ops::Plan plan(test.op, test.attrs, inputs, outputs);
  const double planned = median_seconds([&] { plan.run(inputs, outputs); });
  const double unplanned = median_seconds([&] {
    std::vector<Tensor> fresh;
    ops::run(test.op, test.attrs, inputs, fresh);
  });
  fmt::print("{:.4e} {:.4e}\n", planned, unplanned);
  std::fflush(stdout);
}

}  // namespace
}  // namespace opjury::harness

int main(int argc, char** argv) try {
  using namespace opjury::harness;
  if (argc < 2) throw std::invalid_argument("name a file of cases");
  const SavedCases saved = load_cases(std::vector<std::string>(argv + 1, argv + argc));
  if (!saved.errors.empty()) throw std::invalid_argument(saved.errors.front());
  for (const SavedCase& entry : saved.cases) time_case(entry.test);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_timer: %s\n", error.what());
  return 2;
}
