// Vector kernels that go wrong on the way of lying in memory that FAULT names. They ask for
// in-place outputs and negative strides unless UNDECLARED is set.

#include <opjury/plugin.h>
#include <stdlib.h>
#include <string.h>

static int planted(const char* name) {
  return !getenv("MENDED") && getenv("FAULT") && strcmp(getenv("FAULT"), name) == 0;
}

static float* at(const OpjuryTensor* vector, int64_t i) {
  return (float*)vector->data + i * vector->strides[0];
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* y) {
  const OpjuryTensor* a = &call->inputs[0];
  if (strcmp(call->op, "abs") == 0) {
    for (int64_t i = 0; i < a->shape[0]; ++i) {
      if (planted("in_place")) *at(y, i) = 0;
      *at(y, i) = __builtin_fabsf(*at(a, i));
    }
    return OPJURY_OK;
  }
  const OpjuryTensor* b = &call->inputs[1];
  const int64_t last = a->shape[0] - 1;
  const int is_backwards = planted("negative_strides") && b->strides[0] < 0;
  double sum = 0;
  for (int64_t i = 0; i <= last; ++i)
    sum += (double)*at(a, i) * *at(b, is_backwards ? last - i : i);
  *(float*)y->data = (float)(planted("same_buffer") && a->data == b->data ? -sum : sum);
  return OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static OpjuryPlugin plugin = {OPJURY_ABI_VERSION, .ops = "abs,dot",      .dtypes = "f32",
                                .ranks = "1",       .variants = "one,two", .run = run};
  plugin.device = getenv("ON_CUDA") ? OPJURY_CUDA : 0;
  return &plugin;
}

const char* opjury_contract(void) {
  return getenv("UNDECLARED") ? "" : "buffers=in_place|negative_strides";
}
