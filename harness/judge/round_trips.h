#pragma once

#include <functional>

#include "harness/judge/guarded_tensors.h"
#include "harness/targets/worker/connection.h"

namespace opjury::harness {

// Gets a target's answers to one call in as few requests as it can. It decides no verdict.
class RoundTrips {
 public:
  // How many variants did just as an approved run, and the reply of the one after them, if that has
  // run too. The arena is then as it left it.
  struct Runs {
    size_t agreeing;
    std::optional<Reply> next{};
  };

  RoundTrips(Connection& connection, Request request)
      : connection_(connection), request_(std::move(request)) {}

  const std::vector<TensorSpec>& out() const { return request_.out; }
  const Execution& execution() const { return request_.execution; }

  // `take` gets the reply: during the next run, which carries the request, or at the latest from
  // finish_inference.
  void begin_inference(std::function<void(const Reply&)> take);
  void finish_inference();

  Reply run(GuardedTensors& tensors, Action action, const Variant& variant);
  // Runs one or more of the first variants. They mostly agree to the bit, and comparing bytes is
  // far quicker than judging them.
  Runs run_like(const Reply& approved, GuardedTensors& tensors, std::span<const Variant> variants);

 private:
  Connection& connection_;
  Request request_;
  std::optional<std::function<void(const Reply&)>> pending_inference_;
};

}  // namespace opjury::harness
