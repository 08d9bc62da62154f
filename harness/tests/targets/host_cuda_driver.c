// Stands in for libcuda.so.1, with host memory as the device's.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int cuInit(unsigned flags) { return flags != 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal; }
int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = context;
  return device;
}
int cuCtxSetCurrent(void* context) { return context == NULL; }
int cuCtxSynchronize(void) { return 0; }
int cuMemAlloc_v2(void** address, size_t bytes) {
  enum { kOutOfMemory = 2 };
  const char* most = getenv("DEVICE_BYTES");
  if (most != NULL && bytes > strtoull(most, NULL, 10)) return kOutOfMemory;
  return posix_memalign(address, 256, bytes);
}
int cuMemFree_v2(void* address) {
  free(address);
  return 0;
}
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
  return memcpy(to, from, bytes) != to;
}
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
  return memcpy(to, from, bytes) != to;
}
