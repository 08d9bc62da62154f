#include "reports/unjudged.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ops/text.h"
#include "reports/sum.h"
#include "reports/terminal.h"

namespace opjury::reports {
namespace {

// Below this share of the cases of substance, a pass says less than it seems to.
constexpr double kUnremarkableShare = 0.8;

int64_t total_of(const Counts& counts) {
  int64_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

// Whether the target passed over a case that it declares to cover.
bool skipped_its_own(const OperatorCounts& counts) {
  return counts.skipped.size() > counts.skipped.count(std::string(kSkipNames.front()));
}

double judged_share(const OperatorCounts& counts) {
  const int64_t cases = counts.judged + total_of(counts.skipped);
  return cases == 0 ? 1 : static_cast<double>(counts.judged) / static_cast<double>(cases);
}

// The counts of each kind, and a line for each of the commonest reasons.
std::string reasons_text(const Participant& target, const OperatorCounts& counts) {
  constexpr size_t kMostReasons = 4;
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : counts.skipped) kinds.push_back(grouped(count) + " " + kind);
  std::vector<std::pair<std::string, int64_t>> reasons(target.unsupported_reasons.begin(),
                                                       target.unsupported_reasons.end());
  // What a target declines is news to its author, and what it does not declare is not.
  std::set<std::string> declines;
  for (const auto& [op, own] : target.operators) {
    for (const auto& [variant, runs] : own.runs) declines.insert(runs.reason);
  }
  std::ranges::stable_sort(reasons, std::greater(), [&](const auto& entry) {
    return std::pair(declines.contains(entry.first), entry.second);
  });
  std::string text = kinds.empty() ? "" : "; not judged: " + join(kinds, ", ");
  for (size_t i = 0; i < std::min(reasons.size(), kMostReasons); ++i)
    text += fmt::format("\n{} unsupported: {:.200}", grouped(reasons[i].second), reasons[i].first);
  return text;
}

std::string share_text(const Participant& target, const OperatorCounts& counts) {
  return fmt::format(
      "{} was judged on only {} of {} of substance ({:.1f}%)", target.name, grouped(counts.judged),
      counted(counts.judged + total_of(counts.skipped), "case"), 100 * judged_share(counts));
}

std::string variant_text(const Participant& target, const std::string& variant) {
  const std::string reason = all_operators(target).runs[variant].reason;
  return fmt::format("the variant '{}' of {} judged nothing of substance{}{:.200}", variant,
                     target.name, reason.empty() ? "" : ": ", reason);
}

bool is_idle(const Participant& target, const std::string& variant) {
  return std::ranges::count(target.idle_variants, variant) > 0;
}

std::vector<std::string> errors_of(const Report& report, const Participant& target) {
  if (target.is_oracle || target.is_optional) return {};
  // A failure ends a case early, and --fail-fast the run.
  if (std::ranges::any_of(report.findings, [&](const Finding& finding) {
        return finding.fails_the_run() && (finding.target == target.name || !report.complete);
      })) {
    return {};
  }
  const OperatorCounts counts = all_operators(target);
  // A saved rejection may be all that `replay` is given. `fuzz` and `conform` must do more.
  const bool needs_substance =
      skipped_its_own(counts) || (report.request && !target.operators.empty());
  if (target.tally.passed + target.tally.failed == 0)
    return {fmt::format("no case was judged on {}{}", target.name, reasons_text(target, counts))};
  if (needs_substance && counts.judged == 0) {
    return {
        fmt::format("nothing of substance was judged on {}, only rejections, shapes or outputs "
                    "that are empty or all zero{}",
                    target.name, reasons_text(target, counts))};
  }
  std::vector<std::string> errors;
  if (judged_share(counts) < report.min_judged.value_or(0)) {
    errors.push_back(fmt::format("{}, and --min-judged asks for {:g}%{}",
                                 share_text(target, counts), 100 * report.min_judged.value_or(0),
                                 reasons_text(target, counts)));
  }
  for (const std::string& variant : unjudged_variants(target)) {
    // A benchmark runs only the variants that it times.
    if (!is_idle(target, variant) && !report.benchmark_threads)
      errors.push_back(variant_text(target, variant));
  }
  return errors;
}

void add_notices(const Participant& target, std::vector<std::string>& notices) {
  const OperatorCounts counts = all_operators(target);
  if (judged_share(counts) < kUnremarkableShare)
    notices.push_back(share_text(target, counts) + reasons_text(target, counts));
  std::vector<std::string> unjudged;
  for (const auto& [op, own] : target.operators) {
    if (own.judged == 0 && skipped_its_own(own)) unjudged.push_back(op);
  }
  if (!unjudged.empty())
    notices.push_back(fmt::format("{} declares {}, and was judged on no case of substance there",
                                  target.name, join(unjudged, ", ")));
  const AnswerCounts& inference = counts.inference;
  if (inference.passed + inference.failed == 0 && !inference.skipped.empty())
    notices.push_back(fmt::format("the inference of {} was judged on no valid call: {:.200}",
                                  target.name, inference.reason));
  for (const std::string& variant : unjudged_variants(target)) {
    if (is_idle(target, variant))
      notices.push_back(variant_text(target, variant) + "; it takes other calls than this run's");
  }
}

}  // namespace

std::vector<std::string> unjudged_variants(const Participant& target) {
  OperatorCounts counts = all_operators(target);
  if (target.variants.size() < 2 || counts.judged == 0 || counts.runs.empty()) return {};
  std::vector<std::string> variants = target.variants;
  std::erase_if(variants, [&](const std::string& variant) {
    return counts.runs[variant].passed + counts.runs[variant].failed > 0;
  });
  return variants;
}

std::vector<std::string> unjudged_errors(const Report& report) {
  std::vector<std::string> errors;
  for (const Participant& target : report.participants)
    std::ranges::move(errors_of(report, target), std::back_inserter(errors));
  return errors;
}

std::vector<std::string> unjudged_notices(const Report& report) {
  std::vector<std::string> notices;
  for (const Participant& target : report.participants) {
    if (!target.is_oracle && errors_of(report, target).empty()) add_notices(target, notices);
  }
  return notices;
}

}  // namespace opjury::reports
