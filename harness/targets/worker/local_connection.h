#pragma once

#include "harness/targets/worker/connection.h"
#include "harness/targets/worker/server.h"

namespace opjury::harness {

// Runs a target in this process, where a fuzzer's coverage and the sanitizers see it. Its crashes
// are this process's.
class LocalConnection : public Connection {
 public:
  explicit LocalConnection(Target& target) : info_(target.info()), server_(target, arena_) {}

  const TargetInfo& info() const override { return info_; }
  bool is_oracle() const override { return false; }
  Arena& arena() override { return arena_; }
  Reply ask(const Request& request) override { return server_.answer(request); }

 private:
  TargetInfo info_;
  Arena arena_{FileDescriptor::in_memory("opjury-arena")};
  Server server_;
};

}  // namespace opjury::harness
