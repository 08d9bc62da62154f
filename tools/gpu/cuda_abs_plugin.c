// abs for CUDA tensors, by way of the host. The driver takes its pointers only if they are the
// device's, in the current context.

#include <dlfcn.h>
#include <opjury/plugin.h>
#include <stdlib.h>

static int copy(const char* function, void* to, const void* from, size_t bytes) {
  int (*call)(void*, const void*, size_t) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), function);
  return call(to, from, bytes);
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* y) {
  size_t count = 1;
  for (int axis = 0; axis < y->ndim; ++axis) count *= y->shape[axis];
  if (count == 0) return OPJURY_OK;
  float* values = malloc(count * sizeof(float));
  int status = copy("cuMemcpyDtoH_v2", values, call->inputs[0].data, count * sizeof(float));
  for (size_t i = 0; i < count; ++i) values[i] = values[i] < 0 ? -values[i] : values[i];
  status |= copy("cuMemcpyHtoD_v2", y->data, values, count * sizeof(float));
  free(values);
  return status == 0 && y->device.device_type == OPJURY_CUDA ? OPJURY_OK : OPJURY_REJECTED;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {OPJURY_ABI_VERSION,    .ops = "abs",
                                      .dtypes = "f32",       .layouts = "row_major",
                                      .device = OPJURY_CUDA, .run = run};
  return &plugin;
}
