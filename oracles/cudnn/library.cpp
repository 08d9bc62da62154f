#include "oracles/cudnn/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "ops/error.h"

namespace opjury::cudnn {
namespace {

void* load_library() {
  void* const library = dlopen("libcudnn.so.9", RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(fmt::format("cuDNN 9 is not on the library path: {}", dlerror()));
  return library;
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
  // Many of its documented limits are reported as bad parameters.
  const int category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM)
    throw Unsupported(message);
  throw std::runtime_error(message);
}

cudnnHandle_t handle() {
  static cudnnHandle_t only = nullptr;
  if (only == nullptr) OPJURY_CUDNN(cudnnCreate, &only);
  return only;
}

}  // namespace opjury::cudnn
