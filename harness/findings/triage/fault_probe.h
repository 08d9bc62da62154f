#pragma once

#include "harness/judge/worker_set.h"

namespace opjury::harness {

// Asks one participant whether other cases fail as a given failure does.
class FaultProbe {
 public:
  FaultProbe(WorkerSet& workers, size_t participant, Failure like, JudgeOptions options = {});

  // What trying a case showed. A case that is declined, or that fails in another way, shows
  // nothing.
  struct Result {
    bool passed = false;
    std::optional<Failure> failure{};
    Case test{};  // the one that failed
  };
  Result run(const Case& test) const { return run(test, options_); }
  Result run(const Case& test, const JudgeOptions& options) const;
  // It has passed only if it also does on other values, since a few can hide a fault by luck.
  Result run_on_several_fills(const Case& test) const;

  // A few values can be zero, or close to right, by luck. This is the symptom on full mantissas, if
  // the case fails on those too.
  std::string settled_symptom(const Case& test, const Failure& failure) const;

  // Failures for each call, over a few fresh processes. Nothing if there was none.
  std::optional<double> rate_of(const Case& repeated) const;
  // Whether the call fails nearly every time, from a fresh process's first call on.
  bool fails_steadily(const Case& test) const;

  Worker& worker() const { return workers_.at(participant_); }
  // A survey stops there, so that a fault which hangs or kills a slow worker stays affordable.
  bool has_taken_long() const { return watch_.elapsed() > Seconds(3); }

 private:
  WorkerSet& workers_;
  size_t participant_;
  Failure like_;
  JudgeOptions options_;
  Stopwatch watch_;
};

}  // namespace opjury::harness
