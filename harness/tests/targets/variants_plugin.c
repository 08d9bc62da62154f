// An `abs` of vectors in five variants. The one that CULPRIT names has the fault that FAULT names.

#include <math.h>
#include <opjury/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_set(const char* variable, const char* value) {
  const char* given = getenv(variable);
  return given != NULL && strcmp(given, value) == 0;
}

static OpjuryStatus infer(const OpjuryCall* call, OpjuryShape* outputs) {
  if (is_set("CULPRIT", "inference")) abort();
  if (is_set("FAULT", "slow")) usleep(600000);
  outputs[0] = (OpjuryShape){.dtype = call->inputs[0].dtype, .ndim = 1};
  outputs[0].shape[0] = call->inputs[0].shape[0];
  return OPJURY_OK;
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  const int is_culprit = is_set("CULPRIT", call->variant);
  float* x = call->inputs[0].data;
  float* y = outputs[0].data;
  printf("ran %s\n", call->variant);
  if (is_set("FAULT", "slow")) usleep(600000);
  if (is_culprit && is_set("FAULT", "idle")) return OPJURY_OK;
  for (int64_t i = 0; i < outputs[0].shape[0]; ++i)
    y[i * outputs[0].strides[0]] = fabsf(x[i * call->inputs[0].strides[0]]);
  if (!is_culprit) return OPJURY_OK;
  if (is_set("FAULT", "value")) y[0] += 1;
  if (is_set("FAULT", "margin")) y[-1] = 0;
  if (is_set("FAULT", "input")) x[0] += 1;
  if (is_set("FAULT", "abort")) abort();
  if (is_set("FAULT", "decline")) return OPJURY_UNSUPPORTED;
  return is_set("FAULT", "reject") ? OPJURY_REJECTED : OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {
      OPJURY_ABI_VERSION, "1",       "abs", "f32", "1", .variants = "a,b,c,d,e",
      .infer = infer,     .run = run};
  return &plugin;
}
