#pragma once

#include <memory>
#include <vector>

#include "harness/judge/judge.h"
#include "harness/targets/worker/worker.h"

namespace opjury::harness {

struct WorkerSetOptions {
  // The targets, then any second oracles, which judge beside the naive loops.
  std::vector<Launch> launches;
  WorkerOptions worker;
};

// A worker for each participant. Only its own thread may use it.
class WorkerSet {
 public:
  // Throws BadInput if any cannot start.
  explicit WorkerSet(const WorkerSetOptions& options);

  size_t size() const { return workers_.size(); }
  Worker& at(size_t index) { return *workers_.at(index); }

  // Nothing from an oracle unless the problem is valid and runs.
  std::optional<Verdict> ask(size_t index, const Problem& problem,
                             const JudgeOptions& options = {});
  // The same for a case of the run itself, which a target may also be too slow for.
  std::optional<Verdict> judge_first(size_t index, const Problem& problem);

  // From then on, asking throws OutOfTime.
  void set_deadline(Deadline deadline);
  bool is_stopped() const { return stop_ != nullptr && *stop_; }

  // Whether some target may take the case, as far as the call alone tells.
  bool may_take(const Case& test) const;
  // All the calls that some target covers.
  Scope scope() const;

  // One for each participant, with nothing counted yet.
  std::vector<reports::Participant> participants() const;

 private:
  std::vector<std::unique_ptr<Worker>> workers_;
  const std::atomic<bool>* stop_;
};

}  // namespace opjury::harness
