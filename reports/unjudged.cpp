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

// A report from before these counts has only its tally.
OperatorCounts counts_of(const Participant& target) {
  if (!target.operators.empty()) return all_operators(target);
  OperatorCounts counts{.judged = target.tally.passed + target.tally.failed};
  if (target.tally.unsupported > 0) counts.skipped["unsupported"] = target.tally.unsupported;
  return counts;
}

// Of the valid calls that a variant was given.
double answered_share(const AnswerCounts& runs) {
  const int64_t answered = runs.passed + runs.failed + runs.weak;
  const int64_t calls = answered + total_of(runs.skipped);
  return calls == 0 ? 1 : static_cast<double>(answered) / static_cast<double>(calls);
}

// Those that judged something, but under this share, where their target as a whole did more.
std::vector<std::string> thin_variant_texts(const Participant& target, double share) {
  OperatorCounts counts = all_operators(target);
  std::vector<std::string> texts;
  for (const std::string& variant : target.variants) {
    const AnswerCounts& runs = counts.runs[variant];
    if (target.variants.size() < 2 || runs.passed + runs.failed == 0 ||
        answered_share(runs) >= share)
      continue;
    texts.push_back(
        fmt::format("the variant '{}' of {} was judged on only {:.1f}% of its calls: {:.200}",
                    variant, target.name, 100 * answered_share(runs), runs.reason));
  }
  return texts;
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
  if (!reasons.empty()) text += "\nthe reasons, over all its cases:";
  for (size_t i = 0; i < std::min(reasons.size(), kMostReasons); ++i)
    text += fmt::format("\n{} unsupported: {:.200}", grouped(reasons[i].second), reasons[i].first);
  if (reasons.size() > kMostReasons)
    text += fmt::format("\nand {} more", reasons.size() - kMostReasons);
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
  const OperatorCounts counts = counts_of(target);
  // Commands that regenerate a case used to name all of a run's targets, whatever they cover.
  if (report.generator && !report.request && report.parts.empty() &&
      report.summary.passed + report.summary.failed > 0 && counts.judged == 0 &&
      !skipped_its_own(counts))
    return {};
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
  for (const std::string& text : thin_variant_texts(target, report.min_judged.value_or(0)))
    errors.push_back("under --min-judged, " + text);
  for (const std::string& variant : unjudged_variants(target)) {
    // A benchmark runs only the variants that it times.
    if (!is_idle(target, variant) && !report.benchmark_threads)
      errors.push_back(variant_text(target, variant));
  }
  return errors;
}

// Where the other variants were judged.
void add_declined_operators(const Participant& target, std::vector<std::string>& notices) {
  const std::vector<std::string> wholly = unjudged_variants(target);
  for (const std::string& variant : target.variants) {
    std::vector<std::string> declined;
    for (const auto& [op, own] : target.operators) {
      const auto runs = own.runs.find(variant);
      if (own.judged > 0 && runs != own.runs.end() && answered_share(runs->second) == 0)
        declined.push_back(op);
    }
    if (!declined.empty() && target.variants.size() > 1 && std::ranges::count(wholly, variant) == 0)
      notices.push_back(fmt::format("the variant '{}' of {} took no call of {}", variant,
                                    target.name, join(declined, ", ")));
  }
}

void add_notices(const Report& report, const Participant& target,
                 std::vector<std::string>& notices) {
  const OperatorCounts counts = counts_of(target);
  if (judged_share(counts) < kUnremarkableShare) {
    notices.push_back(share_text(target, counts) + reasons_text(target, counts));
  }
  std::ranges::move(thin_variant_texts(target, kUnremarkableShare), std::back_inserter(notices));
  add_declined_operators(target, notices);
  if (report.request && counts.runs.empty() && counts.inference.passed > 0 &&
      counts.inference.failed == 0 && counts.judged > 0)
    notices.push_back(target.name + " has no kernels to run, so only its shapes were judged");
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
    const AnswerCounts& runs = counts.runs[variant];
    // Behind another variant's known failure, it is judged without being counted.
    return runs.passed + runs.failed > 0 || (target.tally.failed > 0 && runs.skipped.empty());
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
    if (!target.is_oracle && errors_of(report, target).empty())
      add_notices(report, target, notices);
  }
  return notices;
}

}  // namespace opjury::reports
