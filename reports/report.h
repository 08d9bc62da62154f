#pragma once

// What a run found. docs/reports.md describes the JSON form of each field.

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
};

struct Finding {
  std::string id;
  Kind kind = Kind::crash;
  std::string op;
  std::string target;
  std::string variant;
  // The target was only consulted as an oracle, so the finding does not fail the run.
  bool against_oracle = false;
  int64_t count = 1;
  std::string message;
  bool in_inference = false;
  std::vector<std::string> needs;
  std::optional<Mismatch> mismatch;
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

struct Participant {
  std::string name;
  std::string version;
  std::vector<std::string> variants;
  std::string precision;
  bool is_oracle = false;
  // An oracle counts only valid cases that run, since it is asked about no others.
  Tally tally;
  std::map<std::string, int64_t> unsupported_reasons;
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
};

struct Benchmark {
  std::string name;
  std::string op;
  // By target: the median time, and the variant that took it.
  std::map<std::string, double> seconds;
  std::map<std::string, std::string> variants;
};

struct Hardware {
  std::string cpu;
  int cores = 0;
  std::string system;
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

  Summary summary;
  std::vector<Participant> participants;
  std::vector<Finding> findings;
  std::vector<Benchmark> benchmarks;
  // Input that could not be judged.
  std::vector<std::string> errors;
};

}  // namespace opjury::reports
