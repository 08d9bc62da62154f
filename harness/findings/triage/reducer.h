#pragma once

#include "harness/findings/triage/failed_case.h"
#include "harness/judge/worker_set.h"

namespace opjury::harness {

// Finds the simplest case that fails as another did, and fails so in a fresh process.
class FailureReducer {
 public:
  FailureReducer(WorkerSet& workers, const FailedCase& failed);

  // The cheap way, which serves unless the failure depends on state or chance: shrinks the case by
  // itself, in a process that has seen other calls. False if it does not fail there.
  bool shrink_in_place();
  // Whether `test` fails as a replay will run it, and every time.
  bool is_reliable();

  // Looks for a way to make the failure happen in a fresh process: alone, by repeating the call,
  // or after earlier calls. False if there is none.
  bool reproduce();
  // Shrinks what `reproduce` found, with a fresh process for every candidate that it keeps.
  void shrink_afresh();

  // Drops what the finding does not need of the set-up and the walk over implementations.
  void tidy();
  reports::Diagnosis diagnose(std::span<const std::string> needs);

  // Failures that it must not shrink into, since they are another fault's.
  std::function<bool(const Case& test, const Failure& failure)> is_other_fault =
      [](const Case&, const Failure&) { return false; };

  // The best so far, even after an interrupt.
  Case test;
  Failure failure;
  // Whether shrinking went on until no single step helped. If not, only the `tested_needs` count:
  // those without which alone a candidate passed.
  bool has_settled = true;
  Features tested_needs;
  // The case's buffers are placed oddly only because another fault crashes on the usual place.
  bool is_placed_to_evade = false;
  // In units of a candidate that hung, or that killed a worker which is slow to start.
  double cost = 0;

 private:
  Worker& worker() { return workers_.at(failed_.participant); }
  std::optional<Failure> observe(const Problem& problem, const JudgeOptions& asked = {});
  // These keep the failure that they see.
  bool fails(const Problem& problem);
  bool fails_afresh(const Case& candidate);
  bool take_if_reliable(const Case& candidate);
  bool take_repeated(Case candidate, int64_t most_repeats);
  bool take_with_recalled(size_t most);
  // What the failure depends on. State is overwritten if the case's earlier calls bring it about
  // even in a process that has seen the case itself.
  enum class State : uint8_t { none, overwritten, lasting };
  void shrink_while_affordable(State state);

  WorkerSet& workers_;
  const FailedCase& failed_;
  bool crashed_otherwise_ = false;  // on the last candidate
  Case bare_;                       // the failed case, made once and with nothing before it
};

}  // namespace opjury::harness
