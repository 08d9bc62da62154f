#pragma once

#include <map>
#include <memory>

#include "harness/targets/worker/arena.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

// Has a target answer requests, in the target's own process.
class Server {
 public:
  Server(Target& target, Arena& arena);
  ~Server();

  Reply answer(Request request);

 private:
  class Job;

  Reply infer(const Request& request);
  Reply run(const Request& request);
  Reply infer_and_run(const Request& request);
  Reply sweep(Request& request);
  Reply prepare(Request request);

  Target& target_;
  Arena& arena_;
  struct Prepared;
  std::map<std::string, std::unique_ptr<Prepared>> prepared_;  // by variant
};

}  // namespace opjury::harness
