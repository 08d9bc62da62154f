#pragma once

// For the few files that call oneDNN itself.

#include <fmt/core.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "ops/error.h"
#include "oracles/onednn/primitives.h"

namespace opjury::onednn {

struct Description {
  dnnl::primitive_desc_base held;
  // What must run first, to give a backward primitive its workspace or its statistics.
  std::shared_ptr<const Description> forward{};

  dnnl::memory::desc layout(int argument) const {
    return held.query_md(dnnl::query::exec_arg_md, argument);
  }
};

const dnnl::engine& cpu_engine();
dnnl::memory::desc layout_of(const Tensor& tensor, Layout layout = Layout::given);

// oneDNN refuses with either status, and some calls that it finds invalid are valid here.
inline bool is_refusal(const dnnl::error& error) {
  return error.status == dnnl_unimplemented || error.status == dnnl_invalid_arguments;
}

template <class Action>
auto or_unsupported(Action&& action) {
  try {
    return action();
  } catch (const dnnl::error& error) {
    if (!is_refusal(error)) throw;
    const std::string_view message = error.what();
    throw Unsupported(fmt::format("oneDNN {}", message.substr(0, message.find(". "))));
  }
}

}  // namespace opjury::onednn
