#pragma once

#include <set>

#include "harness/runs/campaign/campaign.h"
#include "harness/runs/campaign/case_queue.h"
#include "harness/runs/campaign/schedule.h"

namespace opjury::harness {

// A run may end before a call's timeout does. A hang that it cuts short is no finding, and must not
// pass for a judged run; a call that is only large may.
class OverdueCalls {
 public:
  OverdueCalls(const Campaign& campaign, const Schedule& schedule, WorkerSet& workers)
      : campaign_(campaign), schedule_(schedule), workers_(workers) {}

  // While a job waits for a case, times its smaller forms. False if no case needs that.
  bool examine_next(CaseQueue& queue);
  // Makes a call that was cut short a warning, or the outcome's error.
  void review(Outcome& outcome, reports::Report& report) const;

 private:
  Seconds suspicious_silence() const { return schedule_.time() / 2; }

  const Campaign& campaign_;
  const Schedule& schedule_;
  WorkerSet& workers_;
  std::set<std::pair<int64_t, size_t>> merely_slow_;  // by case and participant
};

}  // namespace opjury::harness
