#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/judge/trial.h"
#include "harness/worker/worker.h"

namespace opjury::harness {

struct JuryOptions {
  // The targets, then any second oracles, which judge beside the naive loops.
  std::vector<Launch> seats;
  WorkerOptions worker;
};

// A worker for each seat. Only its own thread may use it.
class Jury {
 public:
  // Throws BadInput if any cannot start.
  explicit Jury(const JuryOptions& options);

  size_t size() const { return workers_.size(); }
  Worker& seat(size_t index) { return *workers_.at(index); }

  // Nothing from an oracle unless the problem is valid and runs.
  std::optional<Verdict> judge_seat(size_t index, const Problem& problem,
                                    const JudgeOptions& options = {});
  // The same for a case of the run itself, which a target may also be too slow for.
  std::optional<Verdict> judge_first(size_t index, const Problem& problem);

  // All the calls that some target covers.
  Scope scope() const;

  // One for each seat, with nothing counted yet.
  std::vector<reports::Participant> participants() const;

 private:
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace opjury::harness
