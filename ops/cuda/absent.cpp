// What a build without CUDA has in place of the runtime and the kernels.

#include "ops/cuda/kernels.h"
#include "ops/cuda/runtime.h"
#include "ops/error.h"

namespace opjury::ops::cuda {
namespace {

[[noreturn]] void refuse() { throw Unsupported("opjury was built without CUDA"); }

}  // namespace

Kernel prepare(const Request&) { refuse(); }
std::string describe_device(int) { refuse(); }
DeviceScope::DeviceScope(int) { refuse(); }
DeviceScope::~DeviceScope() { static_cast<void>(previous_); }
Memory allocate(size_t) { refuse(); }
void copy_bytes(void*, const void*, size_t, Stream) { refuse(); }
void fill_bytes(void*, uint8_t, size_t, Stream) { refuse(); }
void wait_for_device() { refuse(); }
double device_seconds(Stream, const std::function<void()>&) { refuse(); }

}  // namespace opjury::ops::cuda
