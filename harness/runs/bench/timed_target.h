#pragma once

#include <optional>
#include <set>
#include <string>

#include "harness/judge/judge.h"
#include "harness/runs/bench/benchmark.h"
#include "harness/targets/worker/worker.h"

namespace opjury::harness {

// A target as a benchmark sees it: under any cap, and with first calls that can be compared.
class TimedTarget final : private Connection {
 public:
  TimedTarget(Worker& worker, const BenchmarkOptions& options);

  const std::string& setup() const { return setup_; }

  // As judge_for_timing. Each first call comes straight after a call on another case, and none
  // includes what a process does only once. If some variants fail, the verdict is the first
  // failure, and the others are still ready.
  Verdict prepare(const Problem& problem, std::span<const TensorSpec> out,
                  std::vector<ReadyVariant>& ready);

 private:
  // A target has an instruction set as a variant or as a set-up.
  void cap_to(const std::string& cap);

  std::vector<ReadyVariant> prepare_others(const Problem& problem, std::span<const TensorSpec> out,
                                           Variant failed);

  const TargetInfo& info() const override { return info_; }
  bool is_oracle() const override { return worker_.is_oracle(); }
  Arena& arena() override { return worker_.arena(); }
  Reply ask(const Request& request) override;

  Worker& worker_;
  TargetInfo info_;
  std::string setup_;
  std::optional<std::string> refusal_;
  std::set<std::string> operators_run_;
  // Of the last case, if that passed. Its inputs are still in the arena.
  std::optional<Request> last_request_;
};

}  // namespace opjury::harness
