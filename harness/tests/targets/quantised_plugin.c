// qlinear_matmul of two matrices, with the fault that FAULT names planted in it. PRECISION and
// CONTRACT are what it declares.

#include <math.h>
#include <opjury/plugin.h>
#include <stdlib.h>
#include <string.h>

static int64_t clamped(int64_t value, int64_t lowest, int64_t highest) {
  return value < lowest ? lowest : value > highest ? highest : value;
}

static int64_t byte_at(const OpjuryTensor* tensor, int64_t offset) {
  return tensor->dtype.code == OPJURY_UINT ? ((const uint8_t*)tensor->data)[offset]
                                           : ((const int8_t*)tensor->data)[offset];
}

static float scale_at(const OpjuryCall* call, const char* name, int64_t column) {
  const OpjuryTensor* scale = opjury_input(call, name);
  return ((const float*)scale->data)[scale->ndim > 0 ? column : 0];
}

static int64_t zero_at(const OpjuryCall* call, const char* name, int64_t column) {
  const OpjuryTensor* zero = opjury_input(call, name);
  return byte_at(zero, zero->ndim > 0 ? column : 0);
}

// As vector kernels do it: raw products in pairs, and the zero points apart.
static int64_t sum_at(const OpjuryCall* call, int64_t row, int64_t column, const char* fault) {
  const OpjuryTensor* a = opjury_input(call, "A");
  const OpjuryTensor* b = opjury_input(call, "B");
  const int64_t a_zero = zero_at(call, "a_zero_point", 0);
  const int64_t b_zero = zero_at(call, "b_zero_point", strcmp(fault, "one_zero") ? column : 0);
  const int saturates =
      !strcmp(fault, "pairs") && a->dtype.code == OPJURY_UINT && b->dtype.code == OPJURY_INT;
  const int64_t depth = a->shape[1];
  int64_t sum = 0, pair = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const int64_t x = byte_at(a, row * depth + k), w = byte_at(b, k * b->shape[1] + column);
    sum += a_zero * b_zero - x * b_zero - w * a_zero;
    pair += x * w;
    if (k % 2 == 0 && k + 1 < depth) continue;
    sum += saturates ? clamped(pair, INT16_MIN, INT16_MAX) : pair;
    pair = 0;
  }
  return sum;
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* y) {
  if (y->ndim != 2) return OPJURY_UNSUPPORTED;
  const char* fault = getenv("FAULT") ? getenv("FAULT") : "";
  const int64_t lowest = y->dtype.code == OPJURY_UINT ? 0 : INT8_MIN;
  for (int64_t i = 0; i < y->shape[0] * y->shape[1]; ++i) {
    const int64_t row = i / y->shape[1], column = i % y->shape[1];
    const float scale = scale_at(call, "a_scale", 0) * scale_at(call, "b_scale", column) /
                        scale_at(call, "y_scale", 0);
    const int64_t steps = llrintf((float)sum_at(call, row, column, fault) * scale);
    ((uint8_t*)y->data)[i] =
        (uint8_t)clamped(steps + zero_at(call, "y_zero_point", 0), lowest, lowest + UINT8_MAX);
  }
  return OPJURY_OK;
}

const char* opjury_contract(void) { return getenv("CONTRACT"); }

const OpjuryPlugin* opjury_plugin(void) {
  static OpjuryPlugin plugin = {.abi_version = OPJURY_ABI_VERSION,
                                .ops = "qlinear_matmul",
                                .dtypes = "u8,i8",
                                .ranks = "2",
                                .layouts = "row_major",
                                .run = run};
  plugin.precision = getenv("PRECISION");
  return &plugin;
}
