// A 2-D average pool with a fault that real libraries have shipped.
// docs/guides/c-library.md finds it.

#include <opjury/plugin.h>

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  const float* x = call->inputs[0].data;
  float* y = outputs[0].data;
  const int64_t* in = call->inputs[0].shape;
  const int64_t* out = outputs[0].shape;
  for (int64_t i = 0; i < out[0] * out[1] * out[2] * out[3]; ++i) {
    const float* plane = x + i / (out[2] * out[3]) * in[2] * in[3];
    const int64_t top = i / out[3] % out[2] * call->strides[0] - call->pads_begin[0];
    const int64_t left = i % out[3] * call->strides[1] - call->pads_begin[1];
    float sum = 0;
    int64_t divisor = 0;
    for (int64_t tap = 0; tap < call->kernel[0] * call->kernel[1]; ++tap) {
      const int64_t row = top + tap / call->kernel[1] * call->dilations[0];
      const int64_t column = left + tap % call->kernel[1] * call->dilations[1];
      const int inside = row >= 0 && row < in[2] && column >= 0 && column < in[3];
      const int in_padding = !inside;
      if (inside) sum += plane[row * in[3] + column];
      if (inside || (in_padding && call->count_include_pad)) ++divisor;
    }
    y[i] = sum / (float)(call->divisor_override ? call->divisor_override : divisor);
  }
  return OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {.abi_version = OPJURY_ABI_VERSION,
                                      .ops = "avg_pool",
                                      .dtypes = "f32",
                                      .ranks = "4",
                                      .layouts = "row_major",
                                      .run = run};
  return &plugin;
}
