// The library on a device. It is linked twice: for a GPU, where it skips itself without one, and
// with the emulation. Its allocations are exact, so that compute-sanitizer sees any stray access.

#include <gmock/gmock.h>

#include "harness/judge/compare.h"
#include "harness/sources/files/case_files.h"
#include "harness/sources/generate/generator.h"
#include "harness/support/data_folder.h"
#include "ops/cuda/runtime.h"
#include "ops/ops.h"

namespace opjury::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Device kGpu = Device::cuda();

class OnDevice : public testing::Test {
  void SetUp() override {
    try {
      ops::cuda::describe_device(0);
    } catch (const std::runtime_error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

Tensor on_gpu(std::vector<float> values, Dims shape) {
  return Tensor::view(values.data(), std::move(shape)).to(kGpu);
}

std::vector<double> values_of(const Tensor& tensor) {
  return read_values(tensor.to(Device::cpu())).reals;
}

bool is_spread_out(const TensorSpec& spec) {
  return checked_span(*spec.shape, strides_of(spec)) > 1 << 26;
}

// Between a device's spread-out tensor and a dense one on the host, without the gaps.
void copy_elements(const Tensor& spread, const Tensor& dense, bool to_device) {
  const int64_t size = size_of(spread.dtype());
  std::byte* next = dense.bytes();
  for_each_offset(spread.shape(), spread.strides(), [&](int64_t offset) {
    std::byte* const element = spread.bytes() + offset * size;
    ops::cuda::copy_bytes(to_device ? element : next, to_device ? next : element, size, nullptr);
    next += size;
  });
  ops::cuda::wait_for_device();
}

Tensor upload(const Values& values, const TensorSpec& spec) {
  Tensor tensor = Tensor::empty(is_spread_out(spec) ? kGpu : Device::cpu(), spec.dtype, *spec.shape,
                                spec.strides);
  if (is_spread_out(spec)) {
    copy_elements(tensor, to_tensor(values, spec.dtype), true);
    return tensor;
  }
  write_values(values, tensor);
  return tensor.to(kGpu);
}

Values download(const Tensor& tensor) {
  if (!is_spread_out(tensor.spec())) return read_values(tensor.to(Device::cpu()));
  const Tensor dense = Tensor::empty(tensor.dtype(), tensor.shape());
  copy_elements(tensor, dense, false);
  return read_values(dense);
}

void expect_right(const Case& test) {
  const Problem problem(test);
  if (!problem.reference || problem.reference->may_be_rejected) return;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < problem.inputs.size(); ++i)
    inputs.push_back(upload(problem.inputs[i], problem.call.inputs[i]));
  std::vector<Tensor> outputs;
  for (const TensorSpec& out : problem.out_buffers)
    outputs.push_back(Tensor::empty(kGpu, out.dtype, *out.shape, out.strides));
  ops::run(test.op, test.attrs, inputs, outputs, {.split_finely = test.execution.split_finely});
  std::vector<Values> results;
  std::ranges::transform(outputs, std::back_inserter(results), download);
  const std::optional<Failure> failure = compare_values(problem, *problem.reference, results);
  EXPECT_FALSE(failure) << case_line(test) << ": " << failure->message;
}

void expect_file_right(const std::string& name) {
  const SavedCases saved = load_cases(std::vector{(data_folder() / "corpus/gpu" / name).string()});
  ASSERT_THAT(saved.errors, testing::IsEmpty());
  ASSERT_FALSE(saved.cases.empty());
  for (const SavedCase& entry : saved.cases) expect_right(entry.test);
}

TEST_F(OnDevice, EachTunedKernelIsRight) { expect_file_right("kernels.jsonl"); }

TEST_F(OnDevice, LongBatchesAndOffsetsAreRight) { expect_file_right("large.jsonl"); }

TEST_F(OnDevice, GeneratedCasesAreRight) {
  const Generator generator({.ops = core_operators(),
                             .invalid_calls = false,
                             .shape_only_calls = false,
                             .unknown_sizes = false});
  for (uint64_t index = 0; index < 400; ++index) expect_right(generator.at(1, index));
}

TEST_F(OnDevice, MixingDevicesIsAnError) {
  const Tensor x = on_gpu({1, -2}, {2});
  Tensor host = x.to(Device::cpu());
  const auto rejects = [](const char* values) {
    return ThrowsMessage<InvalidCall>(HasSubstr(values));
  };
  EXPECT_THAT([&] { ops::dot(x, host).run(); }, rejects("input 1 is on cpu, not on cuda:0"));
  EXPECT_THAT([&] { ops::abs(x).run_into(host); }, rejects("output 0 is on cpu"));
  EXPECT_THAT([&] { x.at<float>({0}); }, rejects("the tensor is on cuda:0"));
  std::vector<Tensor> outputs;
  const ops::Plan plan = ops::abs(x).plan(outputs);
  EXPECT_EQ(outputs[0].device(), kGpu);
  EXPECT_THAT([&] { plan.run({&host, 1}, outputs); }, rejects("input 0 is on cpu"));
}

TEST_F(OnDevice, APlanKeepsItsWeightsAndTakesOtherInputs) {
  for (const int64_t filters : {1, 2, 4}) {  // a stencil, the general kernel and an implicit GEMM
    Tensor weights = on_gpu(std::vector<float>(filters, -2), {filters, 1, 1});
    std::vector<Tensor> outputs;
    const ops::Plan plan = ops::conv(on_gpu({0, 0}, {1, 1, 2}), weights).plan(outputs);
    ops::abs(on_gpu(std::vector<float>(filters, 9), weights.shape())).run_into(weights);
    plan.run(std::vector{on_gpu({3, 4}, {1, 1, 2}), weights}, outputs);
    EXPECT_THAT(values_of(outputs[0].as_strided({2}, {outputs[0].strides()[2]})),
                ElementsAre(-6, -8));
  }
}

TEST_F(OnDevice, BernoulliDrawsAsTheCpuDoes) {
  std::vector<float> halves(4000, 0.5F);
  for (const Dims& strides : {Dims{100, 1}, Dims{1, 40}}) {
    const Tensor host = Tensor::view(halves.data(), {40, 100}, strides);
    EXPECT_EQ(values_of(ops::bernoulli(host.to(kGpu), -7).run()),
              values_of(ops::bernoulli(host, -7).run()));
  }
}

TEST_F(OnDevice, AWrongValueIsNamed) {
  EXPECT_THAT(
      [] {
        ops::bernoulli(on_gpu({0, 1, 1.5, 2}, {4})).run();
      },
      ThrowsMessage<InvalidValues>(HasSubstr("element 2 is 1.5")));
  EXPECT_THAT(
      [] {
        ops::inverse(on_gpu({1, 0, 2, 0}, {2, 2})).run();
      },
      ThrowsMessage<InvalidValues>(HasSubstr("column 1 is zero")));
}

}  // namespace
}  // namespace opjury::harness
