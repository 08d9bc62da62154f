#pragma once

#include "harness/targets/worker/local_connection.h"

namespace opjury::harness {

// A guard page lies at only one end of a tensor. Under AddressSanitizer, this makes a read of the
// margins an error too: those of the inputs, and of the outputs that the caller provides.
class FencedConnection final : public LocalConnection {
 public:
  using LocalConnection::LocalConnection;

  Reply ask(const Request& request) override;
};

}  // namespace opjury::harness
