#pragma once

// Calls with their attributes resolved: defaults filled in, pads explicit, axes non-negative.
// Each resolve function validates its call and throws InvalidCall. Sizes may be kUnknown only
// where the call's are.

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/call.h"
#include "ops/enums.h"

namespace opjury::ops {

// One spatial axis of a sliding window. Tap `k` of output `o` reads input
// `o * stride + k * dilation - pad_begin`; in conv_transpose, input and output swap roles.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  // Without what ceil_mode adds. Negative where conv_transpose extends its output.
  int64_t pad_end = 0;
};

// X as [N, C, spatial...] or [C, spatial...], and the output's spatial sizes.
struct SpatialProblem {
  bool batched = true;
  int64_t batch = 1;
  int64_t channels = 1;
  std::vector<WindowAxis> axes{};
};

struct ConvProblem : SpatialProblem {
  int64_t filters = 1;  // M
  int64_t group = 1;
};
ConvProblem resolve_conv(const Call& call);
ConvProblem resolve_conv_transpose(const Call& call);

struct PoolProblem : SpatialProblem {
  bool return_indices = false;
  bool count_include_pad = false;
  std::optional<int64_t> divisor_override{};
};
PoolProblem resolve_max_pool(const Call& call);
PoolProblem resolve_avg_pool(const Call& call);

// Only `input` and `output` of each axis mean anything.
SpatialProblem resolve_adaptive_avg_pool(const Call& call);

// Only `input`, `output` and the pads of each axis mean anything.
SpatialProblem resolve_reflection_pad(const Call& call);

// The `axis` of concat, stack or index_select, counted from 0, in an output of this rank.
int64_t resolve_axis(const Call& call, int64_t output_rank);

struct ActivationProblem {
  Activation mode;
  double alpha;
};
ActivationProblem resolve_activation(const Call& call);

struct VarMeanProblem {
  std::vector<bool> reduced;  // for each axis of X
  double correction;
  bool keepdims;
};
VarMeanProblem resolve_var_mean(const Call& call);

Triangle resolve_eigh(const Call& call);

int64_t resolve_bernoulli_seed(const Call& call);

}  // namespace opjury::ops
