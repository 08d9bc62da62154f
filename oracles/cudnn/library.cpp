#include "oracles/cudnn/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "ops/error.h"

namespace opjury::cudnn {
namespace {

void* load_library() {
  void* const library = dlopen("libcudnn.so.9", RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(fmt::format("cuDNN 9 is not on the library path: {}", dlerror()));
  return library;
}

std::string last_error() {
  std::array<char, 512> text{};
  OPJURY_CUDNN_FUNCTION(cudnnGetLastErrorString)(text.data(), text.size());
  return text[0] != 0 ? text.data() : "it gives no reason";
}

}  // namespace

void* symbol(const char* name) {
  static void* const library = load_library();
  void* const address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error(fmt::format("this cuDNN has no {}", name));
  return address;
}

void check(const char* function, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("{} gave {}", function, OPJURY_CUDNN_FUNCTION(cudnnGetErrorString)(status));
  const int category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_NOT_SUPPORTED) throw Unsupported(message);
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) throw Unsupported(message);
  // The adapter declines what is past cuDNN's limits, so this is a fault of one or the other.
  if (category == CUDNN_STATUS_BAD_PARAM) throw InvalidCall(message, last_error());
  throw std::runtime_error(message);
}

cudnnHandle_t handle() {
  static cudnnHandle_t only = nullptr;
  if (only == nullptr) OPJURY_CUDNN(cudnnCreate, &only);
  return only;
}

}  // namespace opjury::cudnn
