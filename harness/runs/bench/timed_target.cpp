#include "harness/runs/bench/timed_target.h"

#include <algorithm>

namespace opjury::harness {

TimedTarget::TimedTarget(Worker& worker, const BenchmarkOptions& options)
    : worker_(worker), info_(worker.info()) {
  if (!options.instruction_set.empty()) cap_to(options.instruction_set);
  if (options.winograd && info_.has_winograd)
    info_.timed_variants.emplace_back(kWinograd, info_.timed_variants.front().form);
}

void TimedTarget::cap_to(const std::string& cap) {
  // oneDNN's names are longer: avx512_core, sse41.
  const auto setup = std::ranges::find_if(
      info_.setups, [&](const std::string& name) { return name.starts_with(cap); });
  if (setup != info_.setups.end()) {
    setup_ = *setup;
  } else if (std::ranges::count(info_.variants, Variant(cap)) > 0) {
    // As with oneDNN, avx512 allows its extensions.
    std::erase_if(info_.timed_variants, [&](const Variant& variant) {
      return variant == Variant(cap) || !variant.form.starts_with(cap + "_");
    });
    info_.timed_variants.insert(info_.timed_variants.begin(), cap);
  } else {
    refusal_ = "it cannot be capped to " + cap;
  }
}

Reply TimedTarget::ask(const Request& request) {
  Request& capped = last_request_.emplace(request);
  capped.execution.setup = setup_;
  return worker_.ask(capped);
}

Verdict TimedTarget::prepare(const Problem& problem, std::span<const TensorSpec> out,
                             std::vector<ReadyVariant>& ready) {
  if (refusal_) return skipped_as(Skip::declined, *refusal_);
  // The other targets have pushed this one's code out of the caches. Without this call only a
  // target's later variants would find it there.
  if (last_request_) worker_.ask(*last_request_);
  Verdict verdict = judge_for_timing(*this, problem, out, ready);
  // An operator's very first call also loads code, starts threads and fills tables.
  if (verdict.passed() && operators_run_.insert(problem.call.op).second) {
    ready.clear();
    verdict = judge_for_timing(*this, problem, out, ready);
  }
  if (verdict.failure) {
    verdict.failure->setup = setup_;
    ready = prepare_others(problem, out, verdict.failure->variant);
  }
  if (!verdict.passed()) last_request_.reset();
  return verdict;
}

std::vector<ReadyVariant> TimedTarget::prepare_others(const Problem& problem,
                                                      std::span<const TensorSpec> out,
                                                      Variant failed) {
  const std::vector<Variant> all = info_.timed_variants;
  std::vector<ReadyVariant> ready;
  // Each failure may have cost the worker, and with it what was prepared, so all start again.
  while (std::erase(info_.timed_variants, failed) > 0 && !info_.timed_variants.empty()) {
    const Verdict verdict = judge_for_timing(*this, problem, out, ready);
    if (!verdict.failure) break;
    ready.clear();
    failed = verdict.failure->variant;
  }
  info_.timed_variants = all;
  return ready;
}

}  // namespace opjury::harness
