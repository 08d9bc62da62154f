#include "harness/runs/campaign/overdue_calls.h"

#include <fmt/core.h>

#include "harness/judge/slowness.h"

namespace opjury::harness {

bool OverdueCalls::examine_next(CaseQueue& queue) {
  if (!schedule_.is_timed() || campaign_.workers.worker.timeout <= suspicious_silence())
    return false;
  const std::optional<int64_t> number = queue.lingering(suspicious_silence() / 8);
  if (!number) return false;
  workers_.set_deadline(schedule_.last_call());
  try {
    const Problem problem(campaign_.entry_at(*number).test);
    for (size_t participant = 0; participant < workers_.size(); ++participant) {
      Worker& worker = workers_.at(participant);
      const TimeoutScope timeout(worker, suspicious_silence());
      if (!worker.is_oracle() && is_merely_slow(worker, problem))
        merely_slow_.emplace(*number, participant);
    }
  } catch (const Interrupted&) {
    // Nothing then speaks for the call.
  } catch (const BadInput&) {
    // Its job reports that.
  }
  workers_.set_deadline({});
  return true;
}

void OverdueCalls::review(Outcome& outcome, reports::Report& report) const {
  const auto& [source, participant, silence] = outcome.overdue;
  if (silence < Seconds(1)) return;
  const bool is_slow = merely_slow_.contains({outcome.number, participant});
  const std::string message =
      fmt::format("{}: when the time ran out, {} had given no answer for {:.1f} s; {}", source,
                  workers_.at(participant).name(), silence.count(),
                  is_slow ? "its times on smaller cases show that it is only slow"
                          : "replay the case to see whether it hangs");
  if (silence > suspicious_silence() && !is_slow && outcome.failures.empty()) {
    outcome.error = message;
  } else {
    report.warnings.push_back(message);
  }
}

}  // namespace opjury::harness
