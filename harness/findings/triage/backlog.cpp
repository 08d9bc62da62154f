#include "harness/findings/triage/backlog.h"

#include <algorithm>
#include <cmath>

namespace opjury::harness {
namespace {

constexpr std::string_view kUnfinished = "\nthe run stopped while this case was being shrunk";
constexpr size_t kMostKept = 1024;
// Of a pile that has led to no finding yet, beside the others.
constexpr double kUnexplainedShare = 8;

// Faults in memory and in values go first, and get more of the time.
double urgency_of(int severity) {
  return severity <= reports::severity_of(Kind::nondeterministic) ? 4 : 1;
}

}  // namespace

bool is_unfinished(const reports::Finding& finding) {
  return finding.message.ends_with(kUnfinished);
}

void Backlog::push(const FailedCase& failed, int64_t count) {
  const Failure& failure = failed.failure;
  const std::string covering = triage_.covering_id(failed);
  const bool may_be_known = triage_.may_be_known(failed);
  Pile& pile = piles_[{failed.participant, failed.entry.test.op, failure.kind, failure.in_inference,
                       failure.only_against_expect, failure.variant.implementation, failure.symptom,
                       failure.site, failed.fingerprint.broken_rule(), covering, may_be_known}];
  pile.may_be_known = may_be_known;
  pile.is_covered = !covering.empty();
  pile.severity = reports::severity_of(
      failed.fingerprint.broken_rule().empty() ? failure.kind : Kind::accepted_invalid);
  for (; count > 0 && pile.failures.size() < kMostKept; --count) pile.failures.push_back(failed);
  pile.unkept += count;
}

bool Backlog::empty() const {
  return !triage_.has_unmeasured() && std::ranges::all_of(piles_, [](const auto& entry) {
    return entry.second.failures.empty();
  });
}

bool Backlog::examine_next(Seconds slice, const Allowance& allowance) {
  Pile& pile =
      std::ranges::min_element(piles_, {}, [](const auto& entry) {
        const Pile& other = entry.second;
        return std::tuple(other.failures.empty(), !other.is_likely_known(), !other.is_fresh(),
                          other.spent / (urgency_of(other.severity) *
                                         (other.finding_id.empty() ? kUnexplainedShare : 1)),
                          other.severity);
      })->second;
  if (!pile.is_fresh() && !pile.is_likely_known() && triage_.has_unmeasured()) {
    triage_.measure_next(allowance.finishing);
    return true;
  }
  const Stopwatch watch;
  FailedCase& failed = pile.failures.front();
  const Deadline slice_end(slice * std::ldexp(1, pile.cuts));
  const Triage::Result result =
      triage_.add(failed, {std::min(slice_end, allowance.shrinking), allowance.finishing});
  pile.spent += watch.elapsed();
  pile.stand_in.reset();
  if (result.cut_short) {
    // A hang's candidates get a short timeout, so one that missed it may only be slow.
    if (failed.failure.kind != Kind::timeout)
      std::tie(failed.simplest, failed.failure) = *result.cut_short;
    ++pile.cuts;
    pile.spent_on_first += watch.elapsed();
    return false;
  }
  pile.finding_id = result.finding_id;
  pile.cuts = 0;
  pile.spent_on_first = {};
  pile.failures.pop_front();
  if (result.unmasked) push(*result.unmasked);
  return result.is_new;
}

std::vector<reports::Finding> Backlog::findings() {
  std::vector<reports::Finding> findings = triage_.findings();
  const auto find = [&](const std::string& id) {
    return std::ranges::find(findings, id, &reports::Finding::id);
  };
  for (auto& [key, pile] : piles_) {
    const int64_t waiting = std::ssize(pile.failures) + pile.unkept;
    if (waiting == 0) continue;
    auto finding = find(triage_.heir_of(pile.finding_id));
    if (finding != findings.end() && !finding->known_reason.empty() && !pile.failures.empty() &&
        !pile.passes_for_known())
      finding = findings.end();
    if (finding == findings.end()) finding = find(triage_.likeliest_new_id(pile.failures.front()));
    if (finding != findings.end()) {
      finding->count += waiting;
      finding->unexamined += waiting;
      continue;
    }
    if (!pile.stand_in) pile.stand_in = triage_.unshrunk_finding(pile.failures.front());
    // A saved case may be there twice.
    if (finding = find(pile.stand_in->id); finding != findings.end()) {
      finding->count += waiting;
      continue;
    }
    findings.push_back(*pile.stand_in);
    findings.back().count = waiting;
    findings.back().message += kUnfinished;
  }
  return findings;
}

}  // namespace opjury::harness
