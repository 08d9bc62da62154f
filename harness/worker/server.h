#pragma once

#include <map>
#include <memory>

#include "harness/worker/arena.h"
#include "harness/worker/messages.h"

namespace opjury::harness {

// Has a target answer requests, in the target's own process.
class Server {
 public:
  Server(Target& target, Arena& arena);
  ~Server();

  Reply answer(Request request);

 private:
  class Job;

  Reply attempt(Request request);
  Reply act(Request request);
  Reply infer(const Request& request);

  Target& target_;
  Arena& arena_;
  std::map<std::string, std::unique_ptr<Job>> prepared_;  // by variant
};

}  // namespace opjury::harness
