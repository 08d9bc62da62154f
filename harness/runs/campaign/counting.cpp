#include "harness/runs/campaign/counting.h"

#include <algorithm>

namespace opjury::harness {
namespace {

// A target may put sizes into its texts, and memory must stay flat.
void count_text(reports::Counts& counts, const std::string& text) {
  constexpr size_t kMostTexts = 100;
  ++counts[counts.size() < kMostTexts || counts.contains(text) ? text : "other reasons"];
}

void count_skip(reports::Counts& counts, Skip kind) {
  ++counts[std::string(reports::kSkipNames.at(static_cast<size_t>(kind)))];
}

void add_to(reports::Tally& tally, const Verdict& verdict) {
  ++(verdict.failure ? tally.failed : verdict.unsupported ? tally.unsupported : tally.passed);
}

void count_answer(const CountedCase& test, const Answer& answer, reports::AnswerCounts& counts) {
  if (answer.skip) {
    count_skip(counts.skipped, answer.skip->kind);
    if (counts.reason.empty()) counts.reason = answer.skip->reason;
    return;
  }
  if (!answer.rewriting.empty()) ++counts.rewritten;
  if (answer.result == Answer::rejected) {
    ++counts.rejected;
  } else if (answer.result == Answer::failed) {
    ++(test.is_valid ? counts.failed : counts.failed_invalid);
  } else if (!answer.variant) {
    ++counts.passed;
  } else {
    ++(test.has_values_to_judge() ? counts.passed : counts.weak);
    counts.judged_elements += test.elements.judged;
    counts.unjudged_elements += test.elements.unjudged;
  }
}

void count_substance(const Verdict& verdict, bool runs, reports::OperatorCounts& counts) {
  const bool is_down = verdict.failure && verdict.failure->kind <= Kind::timeout;
  const auto is_of_substance = [&](const Answer& answer) {
    return answer.variant.has_value() == runs && answer.result <= Answer::failed;
  };
  if (is_down || std::ranges::any_of(verdict.answers, is_of_substance)) {
    ++counts.judged;
  } else {
    count_skip(counts.skipped, verdict.unsupported ? verdict.unsupported->kind : Skip::declined);
  }
}

}  // namespace

void count_verdict(const CountedCase& test, const Verdict& verdict, bool runs,
                   reports::Participant& participant) {
  add_to(participant.tally, verdict);
  if (verdict.unsupported) count_text(participant.unsupported_reasons, verdict.unsupported->reason);
  reports::OperatorCounts& counts = participant.operators[test.op];
  if (runs ? test.has_values_to_judge() : test.is_valid) count_substance(verdict, runs, counts);
  // These two count cases, where the others count answers.
  std::set<std::string> exceptions;
  std::set<std::string> rewritings;
  for (const Answer& answer : verdict.answers) {
    count_answer(test, answer,
                 answer.variant ? counts.runs[answer.variant->name()] : counts.inference);
    if (!answer.exception.empty()) exceptions.insert(answer.exception);
    if (!answer.rewriting.empty() && !answer.skip) rewritings.insert(answer.rewriting);
  }
  for (const std::string& exception : exceptions) count_text(participant.exceptions, exception);
  for (const std::string& rewriting : rewritings) count_text(participant.rewritings, rewriting);

  if (participant.is_oracle) return;
  for (const std::string& feature : test.features) {
    const bool was_skipped =
        (verdict.skipped_out && (feature == "out" || feature == "strided out")) ||
        (verdict.was_relaid && is_layout_feature(feature));
    add_to(participant.matrix[test.op][feature],
           was_skipped ? skipped_as(Skip::undeclared, "") : verdict);
  }
}

}  // namespace opjury::harness
