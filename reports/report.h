#pragma once

// What a run found. schemas/ describes the JSON form of each field.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/layout.h"

namespace opjury::reports {

inline constexpr int kReportFormat = 1;

// In order of precedence: a failure has the first kind that applies.
enum class Kind : uint8_t {
  crash,
  timeout,
  out_of_bounds,
  accepted_invalid,
  rejected_valid,
  wrong_shape,
  input_modified,
  unwritten_output,
  wrong_value,
  nondeterministic,
};
inline constexpr std::array<std::string_view, 10> kKindNames = {
    "crash",       "timeout",        "out_of_bounds",    "accepted_invalid", "rejected_valid",
    "wrong_shape", "input_modified", "unwritten_output", "wrong_value",      "nondeterministic"};

inline std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

// From 0, for a fault in memory. Wrong answers come before refusals, and missing validation last.
inline int severity_of(Kind kind) {
  constexpr std::array<int, kKindNames.size()> kRanks = {1, 7, 0, 9, 8, 6, 4, 3, 2, 5};
  return kRanks.at(static_cast<size_t>(kind));
}

// The first wrong element. The values are text, since JSON has no NaN and doubles no 64-bit
// integers.
struct Mismatch {
  int64_t output = 0;
  Dims index;
  std::string expected;
  std::string actual;
  // Where there is one right answer: how far off the element is, and how far it may be.
  std::optional<double> error;
  std::optional<double> bound;
  int64_t wrong_elements = 1;
  int64_t elements = 1;
  std::string name;  // of the output, for a check: "the gradient of w"
};

// A box of one output around its first wrong element, for a heat map. The lists are row-major.
struct Excerpt {
  Dims shape;  // of the whole output
  Dims origin;
  Dims extent;
  std::vector<std::string> expected;
  std::vector<std::string> actual;
  // 0 for an element that is right. Else its error over the largest expected magnitude, at most 1.
  std::vector<double> heat;
  Dims unjudged{};  // positions in those lists
};

// Whether a target is a user's file, as against a ready-made one.
inline bool is_file_target(std::string_view target) {
  return target.find_first_of("./") != std::string_view::npos;
}

// Each part is empty where there is nothing to say.
struct Diagnosis {
  std::string where;      // "the last channel"
  std::string only_with;  // "group > 1 and dilation > 1"
  std::string precision;  // "tf32 inputs": the arithmetic that the errors fit
  std::optional<Excerpt> excerpt;
  // The call on which `where` and the excerpt were measured, unless it is the finding's own.
  std::string call;
  std::string nearest;  // "fails at D = 1025, passes at D = 1024"
  std::string poison;   // "past the end of input 0": where the poison in the result came from
  // What the target could declare to be rid of the finding, as its own source would say it.
  std::string declaration;
};

// The sizes at which a finding's case fails, in one role or attribute.
struct SizeRange {
  std::string name;
  int64_t from = 1;
  std::optional<int64_t> to;  // none where no end was seen
  Dims passes;                // nearby sizes at which the case passed
};

// How far a fault was seen to reach. As a known finding it accepts nothing beyond that.
struct FaultExtent {
  std::vector<SizeRange> sizes;
  std::vector<std::string> symptoms;
  std::vector<std::string> variants;  // or their implementations, where they have any
  std::optional<double> rate;         // failures for each call, unless every call fails
};

struct Finding {
  std::string id;
  Kind kind = Kind::crash;
  std::string op;
  std::string target;
  std::string variant;
  // Of the target's process, such as an instruction-set cap.
  std::string setup;
  // The target was only consulted as an oracle, so the finding does not fail the run.
  bool against_oracle = false;
  int64_t count = 1;
  std::string message;
  bool in_inference = false;
  std::vector<std::string> needs;
  // Shrinking stopped early, so the case may have more than its `needs`, which were all tested.
  bool is_partly_shrunk = false;
  // Of its `count`: those that there was no time to examine, and that only looked like it.
  int64_t unexamined = 0;
  // Its name among the findings that opjury ships.
  std::string listed_as;
  // The instruction that crashed, or the place that refused the call.
  std::string site;
  std::optional<Mismatch> mismatch;
  Diagnosis diagnosis;
  std::optional<FaultExtent> extent;
  // What each oracle said, and which party the others outvote. Empty where none is outvoted.
  std::map<std::string, std::string> oracles;
  std::string stands_alone;

  std::string case_line;
  std::string case_json;
  std::string original_case_json;
  // Where the original case came from: a file and line, or a seed and index.
  std::string source;
  std::optional<uint64_t> seed;
  std::optional<int64_t> index;
  std::string replay;
  std::string regenerate;
  // The calls that must come before the case, one line each.
  std::vector<std::string> earlier_calls;

  // Other shrunk cases that seem to have the same cause. They have no such forms of their own, and
  // their counts are part of this one.
  std::vector<Finding> other_forms;

  // Why the failure is accepted, if the file of known findings has it.
  std::string known_reason;
  // The report that this one was compared with has it too.
  bool in_baseline = false;

  bool fails_the_run() const { return !against_oracle && known_reason.empty() && !in_baseline; }
};

// An accepted failure. Only what identifies it is kept, with its reason, extent and case.
struct KnownFinding : Finding {};

struct KnownFindings {
  std::vector<KnownFinding> entries;
};

struct Tally {
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t unsupported = 0;

  int64_t cases() const { return passed + failed + unsupported; }
};

struct Summary : Tally {
  int64_t weak = 0;
  double seconds = 0;
};

// Why a call was not judged.
enum class Skip : uint8_t {
  undeclared,       // it is outside what the target declares
  declined,         // the target answered that it is unsupported
  precision_class,  // the target's class or contract promises nothing for these values
  too_slow,         // it timed out, and its time was seen to grow with the size
  extreme_call,     // it gave up on a call at which sound methods have limits
  too_large,        // for the memory, in the huge tier
};

inline constexpr std::array<std::string_view, 6> kSkipNames = {
    "undeclared", "declined", "precision_class", "too_slow", "extreme_call", "too_large"};

using Counts = std::map<std::string, int64_t>;

// What came of one operator's inference, or of its runs on one variant.
struct AnswerCounts {
  // Of valid calls. These two are the answers of substance.
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t weak = 0;      // a right run whose output is empty, all zero or not judged
  int64_t rejected = 0;  // rightly
  int64_t failed_invalid = 0;
  Counts skipped;      // by the name of a Skip
  std::string reason;  // for the first skip
  // Of the answers above, those to a call that an adapter had rewritten.
  int64_t rewritten = 0;
  int64_t judged_elements = 0;
  int64_t unjudged_elements = 0;

  bool operator==(const AnswerCounts&) const = default;
};

struct OperatorCounts {
  // The cases of substance: valid calls whose output is not weak or, for a target without kernels,
  // any valid calls. Each is judged or skipped.
  int64_t judged = 0;
  Counts skipped;
  AnswerCounts inference;
  std::map<std::string, AnswerCounts> runs;  // by variant
};

struct Participant {
  std::string name;
  std::string version;
  std::vector<std::string> variants;
  std::string precision;
  bool is_oracle = false;
  std::vector<std::string> contract{};  // its clauses
  // An oracle counts only valid cases that run, since it is asked about no others.
  Tally tally;
  // Spent waiting for its answers, summed over the jobs.
  double seconds = 0;
  Counts unsupported_reasons;
  std::map<std::string, OperatorCounts> operators;
  // Of its rejections, by their types, and how its adapter rewrote calls.
  Counts exceptions;
  Counts rewritings;
  // Variants that had no call in this run, and were seen to take others.
  std::vector<std::string> idle_variants;
  // Nobody asked for it, so it need not have judged anything.
  bool is_optional = false;
  // By operator, then by dtype or feature.
  std::map<std::string, std::map<std::string, Tally>> matrix;
};

// All that a generated case depends on, apart from its index.
struct GeneratorRun {
  int version = 0;
  uint64_t seed = 0;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  Dims ranks;  // empty for all
  std::vector<std::string> layouts;
  bool invalid_calls = true;
  bool shape_only_calls = true;
  bool unknown_sizes = true;
  bool out_buffers = true;
  // The tier whose offsets pass 2^31.
  bool huge = false;
  // Of `--around`: the paths as they were given, and a hash of the cases in them.
  std::vector<std::string> around;
  std::string around_hash;

  bool operator==(const GeneratorRun&) const = default;
};

// How many judged cases of one operator had each pair of features.
struct FeaturePairs {
  // For two features that no call can have at once.
  static constexpr int64_t kExclusive = -1;

  std::vector<std::string> features;
  // Row i counts the pairs of feature i with features 0 to i, so it ends with that feature alone.
  std::vector<Dims> counts;
};

struct Benchmark {
  std::string name;
  std::string op;
  // By target: the median time, and the variant that took it.
  std::map<std::string, double> seconds;
  std::map<std::string, std::string> variants;
  // By target: the first call on this shape, its preparation included.
  std::map<std::string, double> first_call_seconds;
  // What limits the case on this machine, "fma" or "copy", and its time at that measured peak.
  std::string peak;
  std::optional<double> peak_seconds;
  // The cases of one family and dtype share their means. The family follows from `op`, so it is
  // not saved.
  std::string family;
  std::string dtype;
  // What a reader must know before trusting the ratios.
  std::string caveat;
};

struct Hardware {
  std::string cpu;
  int cores = 0;
  std::string system;
};

// Counts from 1.
struct Shard {
  int64_t index = 1;
  int64_t count = 1;

  int64_t part_of(int64_t cases) const { return cases / count + (index <= cases % count ? 1 : 0); }

  bool operator==(const Shard&) const = default;
};

// What a run of `fuzz` or `conform` was asked for, so that it can be resumed or merged.
struct Request {
  Shard shard;
  // As they were given, such as "--op": {"conv", "gemm"}.
  std::map<std::string, std::vector<std::string>> options;
  // How many entries of `--corpus` come before the run's own.
  int64_t saved_cases = 0;
};

// One of the reports that a merged report was made of.
struct Part {
  std::string path;
  // Equal for the shards of one run.
  std::string run;
  std::optional<Shard> shard;
  int64_t cases = 0;
  bool complete = false;
  std::string command;
  Hardware hardware;
};

// With an earlier report. A finding is unchanged if it is `in_baseline`, and else new.
struct Comparison {
  std::string baseline;  // its path
  // The baseline's findings that this report lacks, though it judged their target and operator.
  std::vector<Finding> fixed;
  // Those whose target or operator it left out.
  std::vector<Finding> not_retried;
};

struct Report {
  std::string command;
  std::string version;
  std::string compiler;
  Hardware hardware;
  // False in a report that was saved while the run went on, or after an interrupt.
  bool complete = false;
  std::optional<GeneratorRun> generator;
  std::optional<int> suite_version;
  std::optional<int> benchmark_threads;
  // The least share of the cases of substance that each target must have judged.
  std::optional<double> min_judged;

  Summary summary;
  std::vector<Participant> participants;
  std::vector<Finding> findings;
  std::vector<Benchmark> benchmarks;
  // By operator.
  std::map<std::string, FeaturePairs> coverage;
  // The harness's own time by stage, summed over the jobs. The targets' is in `participants`.
  std::map<std::string, double> stage_seconds;
  // Input that could not be judged.
  std::vector<std::string> errors;
  // What a reader should know, and which does not fail the run: a missing shard, say.
  std::vector<std::string> warnings;

  std::optional<Request> request;
  std::vector<Part> parts;
  // Known findings whose cases were replayed, and passed.
  std::vector<KnownFinding> no_longer_failing;
  std::optional<Comparison> comparison;
};

}  // namespace opjury::reports
