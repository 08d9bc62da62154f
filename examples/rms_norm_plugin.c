// rms_norm and its gradient, as a plugin that looks up attributes and operands by name.
//   cc -shared -fPIC rms_norm_plugin.c -lm -o libnorm.so && opjury fuzz --target ./libnorm.so

#include <math.h>
#include <opjury/plugin.h>
#include <stdlib.h>

// An operand that the call leaves out is NULL.
static float* floats(const OpjuryTensor* tensor) { return tensor ? tensor->data : NULL; }

static double inverse_rms(const float* x, int64_t length, double epsilon) {
  double squares = 0;
  for (int64_t i = 0; i < length; ++i) squares += (double)x[i] * x[i];
  return 1 / sqrt(squares / (double)length + epsilon);
}

static void forward(const float* x, const float* scale, float* y, int64_t length, double epsilon) {
  const double r = inverse_rms(x, length, epsilon);
  for (int64_t i = 0; i < length; ++i) y[i] = (float)(x[i] * r * (scale ? scale[i] : 1));
}

// Adds this row's part of the scale's gradient to `sums`.
static void backward(const float* x, const float* scale, const float* dy, float* dx, double* sums,
                     int64_t length, double epsilon) {
  const double r = inverse_rms(x, length, epsilon);
  double mean = 0;
  for (int64_t i = 0; i < length; ++i)
    mean += x[i] * r * dy[i] * (scale ? scale[i] : 1) / (double)length;
  for (int64_t i = 0; i < length; ++i) {
    dx[i] = (float)(r * ((double)dy[i] * (scale ? scale[i] : 1) - x[i] * r * mean));
    sums[i] += x[i] * r * dy[i];
  }
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  const OpjuryTensor* input = opjury_input(call, "X");
  const int64_t first_axis = opjury_integer(call, "axis");
  const double epsilon = opjury_real(call, "epsilon");
  int64_t rows = 1, length = 1;
  for (int axis = 0; axis < first_axis; ++axis) rows *= input->shape[axis];
  for (int64_t axis = first_axis; axis < input->ndim; ++axis) length *= input->shape[axis];

  const float* x = input->data;
  const float* scale = floats(opjury_input(call, "scale"));
  if (!opjury_input(call, "dY")) {
    float* y = floats(opjury_output(call, outputs, "Y"));
    for (int64_t at = 0; at < rows * length; at += length)
      forward(x + at, scale, y + at, length, epsilon);
    return OPJURY_OK;
  }

  const float* dy = floats(opjury_input(call, "dY"));
  float* dx = floats(opjury_output(call, outputs, "dX"));
  float* dscale = floats(opjury_output(call, outputs, "dscale"));
  double* sums = calloc(length, sizeof(double));
  if (!sums) return OPJURY_UNSUPPORTED;
  for (int64_t at = 0; at < rows * length; at += length)
    backward(x + at, scale, dy + at, dx + at, sums, length, epsilon);
  for (int64_t i = 0; dscale && i < length; ++i) dscale[i] = (float)sums[i];
  free(sums);
  return OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {.abi_version = OPJURY_ABI_VERSION,
                                      .ops = "rms_norm,rms_norm_grad",
                                      .dtypes = "f32",
                                      .layouts = "row_major",
                                      .run = run};
  return &plugin;
}
