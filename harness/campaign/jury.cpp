#include "harness/campaign/jury.h"

#include <algorithm>

namespace opjury::harness {

namespace {

// A second opinion is not worth a long wait, and oneDNN is quadratic in some very long kernels.
constexpr Seconds kOracleTimeout{2};

}  // namespace

Jury::Jury(const JuryOptions& options) {
  for (const Launch& launch : options.seats) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(launch, options.worker));
    if (launch.is_oracle) worker.set_timeout(std::min(worker.timeout(), kOracleTimeout));
  }
}

std::optional<Verdict> Jury::judge_seat(size_t index, const Problem& problem) {
  Worker& worker = seat(index);
  if (!worker.is_oracle()) return judge(worker, problem);
  if (!problem.reference || problem.expected_validity() != Validity::valid) return std::nullopt;
  Verdict verdict = judge(worker, problem);
  if (verdict.failure && verdict.failure->kind == Kind::timeout)
    return Verdict{.unsupported = "it took too long"};
  // An oracle is compared with the naive loops. Where both differ from `expect`, neither is at
  // fault.
  if (verdict.failure && verdict.failure->only_against_expect) return Verdict{};
  return verdict;
}

std::vector<reports::Participant> Jury::participants() const {
  std::vector<reports::Participant> participants;
  participants.reserve(workers_.size());
  for (const auto& worker : workers_) {
    participants.push_back(
        {worker->name(), worker->info().version, worker->info().variants,
         std::string(kPrecisionNames.at(static_cast<size_t>(worker->info().precision))),
         worker->is_oracle()});
  }
  return participants;
}

}  // namespace opjury::harness
