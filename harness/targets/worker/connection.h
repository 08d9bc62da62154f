#pragma once

#include "harness/targets/worker/arena.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

// A target as the judge sees it: something that answers requests about the tensors in an arena.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual const TargetInfo& info() const = 0;
  virtual bool is_oracle() const = 0;
  // Whether it knows Action::sweep and Request::infers_first.
  virtual bool takes_sequences() const { return false; }
  virtual Arena& arena() = 0;
  virtual Reply ask(const Request& request) = 0;
};

}  // namespace opjury::harness
