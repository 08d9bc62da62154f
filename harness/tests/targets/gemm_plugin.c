// A strided gemm with inference and validation, and with the fault that FAULT names planted in it.

#include <dlpack/dlpack.h>
#include <opjury/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int planted(const char* name) {
  return getenv("FAULT") && strcmp(getenv("FAULT"), name) == 0;
}

static OpjuryStatus infer(const OpjuryCall* call, OpjuryShape* outputs) {
  const DLTensor* a = &call->inputs[0];
  const DLTensor* b = &call->inputs[1];
  int64_t count = 0;
  if (a->ndim != 2 || b->ndim != 2 || b->dtype.code != kDLFloat || b->dtype.bits != 32 ||
      (a->shape[1] != b->shape[0] && !planted("missing_check")) ||
      __builtin_mul_overflow(a->shape[0], a->shape[1], &count)) {
    snprintf(call->message, OPJURY_MESSAGE_SIZE, "these are no two f32 matrices that multiply");
    return OPJURY_REJECTED;
  }
  outputs[0] = (OpjuryShape){.dtype = a->dtype, .ndim = 2, .shape = {a->shape[0], b->shape[1]}};
  if (planted("narrow_size")) outputs[0].shape[0] = (int32_t)a->shape[0];
  return OPJURY_OK;
}

static void misbehave(const OpjuryCall* call, const OpjuryTensor* y) {
  float* data = y->data;
  if (y->shape[0] * y->shape[1] == 0) return;
  const int is_deep = call->inputs[0].shape[1] > 40;
  if (is_deep && planted("abort")) abort();
  while (is_deep && planted("hang")) pause();
  while (is_deep && planted("memory")) {
    char* volatile leaked = malloc(1 << 24);
    memset(leaked, 1, 1 << 24);
  }
  if (planted("overrun") && is_deep)
    data[(y->shape[0] - 1) * y->strides[0] + (y->shape[1] - 1) * y->strides[1] + 1] = 0;
  if (planted("gap") && y->shape[1] > 1 && y->strides[1] > 1 && y->strides[0] > y->strides[1])
    data[1] = 0;
  if (planted("variant") && strcmp(call->variant, "blocked") == 0) data[0] += 1;
  if (planted("threads") && call->threads > 2) data[0] += 1;
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* y) {
  OpjuryShape shape;
  const OpjuryStatus status = infer(call, &shape);
  if (status != OPJURY_OK) return status;
  if (y->shape[0] * y->shape[1] > 1 && (y->strides[0] < y->shape[1] || y->strides[1] == 0) &&
      (y->strides[1] < y->shape[0] || y->strides[0] == 0)) {
    return OPJURY_UNSUPPORTED;  // perhaps overlapping
  }
  const DLTensor* a = &call->inputs[0];
  const DLTensor* b = &call->inputs[1];
  for (int64_t i = 0; i < y->shape[0]; ++i) {
    for (int64_t j = 0; j < y->shape[1]; ++j) {
      float sum = 0;
      for (int64_t k = a->shape[1] - 1; k >= 0; --k) {
        sum += ((float*)a->data)[i * a->strides[0] + k * a->strides[1]] *
               ((float*)b->data)[k * b->strides[0] + j * b->strides[1]];
      }
      ((float*)y->data)[i * y->strides[0] + j * y->strides[1]] = sum;
    }
  }
  misbehave(call, y);
  return OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static OpjuryPlugin plugin = {
      OPJURY_ABI_VERSION,           "1.2",          "gemm",         "f32",
      .variants = "plain, blocked", .validates = 1, .infer = infer, .run = run};
  if (planted("abi")) plugin.abi_version = 99;
  if (planted("names")) plugin.ops = "gem";
  if (getenv("ON_CUDA")) plugin.device = OPJURY_CUDA;
  return &plugin;
}
