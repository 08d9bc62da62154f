#include "reports/sum.h"

#include <algorithm>
#include <filesystem>

namespace opjury::reports {
namespace {

std::string file_name(const std::string& target) {
  return std::filesystem::path(target).filename();
}

void add_tally(Tally& total, const Tally& part) {
  total.passed += part.passed;
  total.failed += part.failed;
  total.unsupported += part.unsupported;
}

// The position of `item`, which is appended if it is new.
size_t intern(std::vector<std::string>& items, const std::string& item) {
  const size_t position = std::ranges::find(items, item) - items.begin();
  if (position == items.size()) items.push_back(item);
  return position;
}

void add_named(Counts& total, const Counts& part) {
  for (const auto& [name, count] : part) total[name] += count;
}

void add_answers(AnswerCounts& total, const AnswerCounts& part) {
  using Self = AnswerCounts;
  for (const auto count :
       {&Self::passed, &Self::failed, &Self::weak, &Self::rejected, &Self::failed_invalid,
        &Self::rewritten, &Self::judged_elements, &Self::unjudged_elements})
    total.*count += part.*count;
  add_named(total.skipped, part.skipped);
  if (total.reason.empty()) total.reason = part.reason;
}

void add_operator_counts(OperatorCounts& total, const OperatorCounts& part) {
  total.judged += part.judged;
  add_named(total.skipped, part.skipped);
  add_answers(total.inference, part.inference);
  for (const auto& [variant, counts] : part.runs) add_answers(total.runs[variant], counts);
}

void add_participant(Participant& total, const Participant& part) {
  add_tally(total.tally, part.tally);
  total.seconds += part.seconds;
  for (const std::string& variant : part.variants) intern(total.variants, variant);
  for (const std::string& variant : part.idle_variants) intern(total.idle_variants, variant);
  total.is_optional = total.is_optional && part.is_optional;
  for (const auto named :
       {&Participant::unsupported_reasons, &Participant::exceptions, &Participant::rewritings})
    add_named(total.*named, part.*named);
  for (const auto& [op, counts] : part.operators) add_operator_counts(total.operators[op], counts);
  for (const auto& [op, cells] : part.matrix) {
    for (const auto& [column, tally] : cells) add_tally(total.matrix[op][column], tally);
  }
}

void add_participants(std::vector<Participant>& total, std::span<const Participant> parts) {
  const size_t earlier = total.size();
  for (const Participant& part : parts) {
    const std::span<Participant> candidates(total.data(), earlier);
    const auto same = std::ranges::find_if(candidates, [&](const Participant& other) {
      return other.is_oracle == part.is_oracle && other.version == part.version &&
             other.precision == part.precision && other.contract == part.contract &&
             (other.name == part.name ||
              identity_of(other.name, candidates) == identity_of(part.name, parts));
    });
    if (same == candidates.end()) {
      total.push_back(part);
    } else {
      add_participant(*same, part);
    }
  }
}

// By the features' names, since two releases may list different ones.
void add_pairs(FeaturePairs& total, const FeaturePairs& part) {
  std::vector<size_t> places;
  places.reserve(part.features.size());
  for (const std::string& feature : part.features)
    places.push_back(intern(total.features, feature));
  while (total.counts.size() < total.features.size())
    total.counts.emplace_back(total.counts.size() + 1, 0);
  for (size_t row = 0; row < places.size(); ++row) {
    for (size_t column = 0; column <= row; ++column) {
      const int64_t count = part.counts[row][column];
      int64_t& sum =
          total
              .counts[std::max(places[row], places[column])][std::min(places[row], places[column])];
      if (count > 0) sum = std::max<int64_t>(sum, 0) + count;
      if (count == FeaturePairs::kExclusive && sum == 0) sum = count;
    }
  }
}

}  // namespace

std::string identity_of(const std::string& target, std::span<const Participant> participants) {
  const bool is_shared = std::ranges::any_of(participants, [&](const Participant& other) {
    return other.name != target && file_name(other.name) == file_name(target);
  });
  return is_shared ? target : file_name(target);
}

const Participant* find_participant(std::span<const Participant> participants,
                                    const std::string& target) {
  const auto found = std::ranges::find_if(participants, [&](const Participant& participant) {
    return participant.name == target ||
           identity_of(participant.name, participants) == file_name(target);
  });
  return found == participants.end() ? nullptr : &*found;
}

void add_extent(std::optional<FaultExtent>& total, const std::optional<FaultExtent>& part) {
  if (!total || !part) return;
  for (const std::string& symptom : part->symptoms) intern(total->symptoms, symptom);
  for (const std::string& variant : part->variants) intern(total->variants, variant);
  total->rate = std::max(total->rate, part->rate);
  for (SizeRange& range : total->sizes) {
    const auto other = std::ranges::find(part->sizes, range.name, &SizeRange::name);
    if (other == part->sizes.end()) continue;
    range.from = std::min(range.from, other->from);
    range.to = range.to && other->to ? std::max(range.to, other->to) : std::nullopt;
  }
}

OperatorCounts all_operators(const Participant& participant) {
  OperatorCounts total;
  for (const auto& [op, counts] : participant.operators) add_operator_counts(total, counts);
  return total;
}

void add_counts(Report& total, const Report& part) {
  total.min_judged = std::max(total.min_judged, part.min_judged);
  add_tally(total.summary, part.summary);
  total.summary.weak += part.summary.weak;
  total.summary.seconds += part.summary.seconds;
  add_participants(total.participants, part.participants);
  for (const auto& [op, pairs] : part.coverage) add_pairs(total.coverage[op], pairs);
  for (const auto& [stage, seconds] : part.stage_seconds) total.stage_seconds[stage] += seconds;
  total.benchmarks.insert(total.benchmarks.end(), part.benchmarks.begin(), part.benchmarks.end());
  if (!total.benchmark_threads) total.benchmark_threads = part.benchmark_threads;
}

}  // namespace opjury::reports
