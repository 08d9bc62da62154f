#pragma once

// cuDNN's functions, found when they are called, so that opjury starts without the library.

#include <cudnn.h>

#include <memory>

// OPJURY_CUDNN(cudnnFunction, arguments...) calls it, and throws unless it succeeds.
#define OPJURY_CUDNN_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(::opjury::cudnn::symbol(#name))
#define OPJURY_CUDNN(name, ...) \
  ::opjury::cudnn::check(#name, OPJURY_CUDNN_FUNCTION(name)(__VA_ARGS__))

// OPJURY_CUDNN_DESCRIPTOR(Pooling) is a shared pointer to a new one.
#define OPJURY_CUDNN_DESCRIPTOR(Kind)                                          \
  ::opjury::cudnn::owned(OPJURY_CUDNN_FUNCTION(cudnnCreate##Kind##Descriptor), \
                         OPJURY_CUDNN_FUNCTION(cudnnDestroy##Kind##Descriptor))

namespace opjury::cudnn {

void* symbol(const char* name);

// Throws Unsupported where cuDNN declines a call, InvalidCall where it finds a bad parameter, and
// std::runtime_error where it fails.
void check(const char* function, cudnnStatus_t status);

// The process's only one.
cudnnHandle_t handle();

template <class Descriptor>
std::shared_ptr<Descriptor> owned(cudnnStatus_t (*create)(Descriptor**),
                                  cudnnStatus_t (*destroy)(Descriptor*)) {
  Descriptor* descriptor = nullptr;
  check("creating a descriptor", create(&descriptor));
  return {descriptor, destroy};
}

}  // namespace opjury::cudnn
