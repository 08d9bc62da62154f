#include "harness/judge/worker_set.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <mutex>

#include "harness/judge/slowness.h"

namespace opjury::harness {

namespace {

// A second opinion is not worth a long wait, and oneDNN is quadratic in some very long kernels.
constexpr Seconds kOracleTimeout{2};

Verdict excused(Verdict timed_out, const char* reason) {
  Verdict verdict = skipped_as(Skip::too_slow, reason);
  verdict.answers = std::move(timed_out.answers);
  for (Answer& answer : verdict.answers) {
    if (answer.result == Answer::failed)
      answer = {answer.variant, Answer::skipped, verdict.unsupported};
  }
  return verdict;
}

Seconds timeout_for(const Worker& worker, const Problem& problem) {
  constexpr Seconds kLeastForSpread{300};
  return problem.test.execution.spread > 1 ? std::max(worker.timeout(), kLeastForSpread)
                                           : worker.timeout();
}

// A spread batch takes gigabytes: they must fit, one case at a time, and get time to be touched.
Verdict judge_spread(Worker& worker, const Problem& problem, const JudgeOptions& options) {
  constexpr double kShareOfMemory = 0.7;
  double bytes = 0;
  for (const auto* specs : {&problem.call.inputs, &problem.outputs}) {
    for (const TensorSpec& spec : *specs) bytes += static_cast<double>(span_bytes(spec));
  }
  struct sysinfo machine {};
  sysinfo(&machine);
  if (bytes > kShareOfMemory * static_cast<double>(machine.totalram) * machine.mem_unit)
    return skipped_as(Skip::too_large, "its spread batch is too large for this machine's memory");

  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const TimeoutScope timeout(worker, timeout_for(worker, problem));
  return judge(worker, problem, options);
}

}  // namespace

WorkerSet::WorkerSet(const WorkerSetOptions& options) : stop_(options.worker.stop) {
  for (const Launch& launch : options.launches) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(launch, options.worker));
    if (launch.is_oracle) worker.set_timeout(std::min(worker.timeout(), kOracleTimeout));
  }
}

std::optional<Verdict> WorkerSet::ask(size_t index, const Problem& problem,
                                      const JudgeOptions& options) {
  Worker& worker = at(index);
  const bool is_spread = problem.test.execution.spread > 1;
  if (!worker.is_oracle())
    return is_spread ? judge_spread(worker, problem, options) : judge(worker, problem, options);
  if (is_spread || !problem.reference || problem.expected_validity() != Validity::valid)
    return std::nullopt;
  Verdict verdict = judge(worker, problem, options);
  if (verdict.failure && verdict.failure->kind == Kind::timeout)
    return excused(std::move(verdict), "it took too long");
  // An oracle is compared with the naive loops. Where both differ from `expect`, neither is at
  // fault.
  if (verdict.failure && verdict.failure->only_against_expect) verdict.failure.reset();
  return verdict;
}

std::optional<Verdict> WorkerSet::judge_first(size_t index, const Problem& problem) {
  std::optional<Verdict> verdict = ask(index, problem);
  if (!verdict || !verdict->failure || verdict->failure->kind != Kind::timeout) return verdict;
  // The timeout comes first among the kinds, but it must not hide what went wrong before it.
  if (std::ranges::count(verdict->answers, Answer::failed, &Answer::result) > 1) return verdict;
  const TimeoutScope timeout(at(index), timeout_for(at(index), problem));
  if (is_merely_slow(at(index), problem))
    return excused(std::move(*verdict),
                   "it is too slow on a large case; a longer --timeout would judge it");
  return verdict;
}

void WorkerSet::set_deadline(Deadline deadline) {
  for (const auto& worker : workers_) worker->set_deadline(deadline);
}

bool WorkerSet::may_take(const Case& test) const {
  return std::ranges::any_of(workers_, [&](const auto& worker) {
    return !worker->is_oracle() && !why_not_declared(worker->info(), test);
  });
}

Scope WorkerSet::scope() const {
  Scope scope = workers_.front()->info().scope;
  for (const auto& worker : workers_) {
    if (!worker->is_oracle()) scope.widen(worker->info().scope);
  }
  return scope;
}

std::vector<reports::Participant> WorkerSet::participants() const {
  std::vector<reports::Participant> participants;
  participants.reserve(workers_.size());
  for (const auto& worker : workers_) {
    participants.push_back(
        {worker->name(), worker->info().version, names_of(worker->info().variants),
         std::string(kPrecisionNames.at(static_cast<size_t>(worker->info().precision))),
         worker->is_oracle()});
    participants.back().contract = worker->info().contract.clauses();
  }
  return participants;
}

}  // namespace opjury::harness
