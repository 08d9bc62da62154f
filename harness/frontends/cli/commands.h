#pragma once

// The commands, behind the parsing of their arguments. Each gives its exit status, and throws
// BadInput for what the user must correct.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/problem/limits.h"
#include "harness/targets/builtin/table.h"
#include "reports/report.h"
#include "reports/status.h"

namespace opjury::harness {

using reports::kCouldNotRun;
using reports::kNothingDiverged;

// Of what goes to standard output.
enum class Format : uint8_t { text, json, junit, markdown, html };
inline constexpr std::array<std::string_view, 5> kFormatNames = {"text", "json", "junit",
                                                                 "markdown", "html"};

inline constexpr const char* kDefaultPython = "python3";
inline constexpr double kDefaultTimeout = 10;
inline constexpr int64_t kDefaultMemoryLimit = int64_t{4} << 30;

// What the judging commands share.
struct JudgingArguments {
  std::vector<std::string> targets;
  std::string python = kDefaultPython;
  std::string oracle = "onednn";
  int jobs = 0;  // 0 for one a core
  double timeout = kDefaultTimeout;
  int64_t memory_limit = kDefaultMemoryLimit;
  Limits limits;
  bool fail_fast = false;
  bool show_output = false;
  Format format = Format::text;
  std::optional<double> min_judged;
  // Each is empty for none.
  std::string out;
  std::vector<std::string> known;
  std::string corpus;
  // Of a check: the socket on which its workers are started.
  std::optional<int> host;

  // Of the commands that can be resumed: see settle_request().
  bool resume = false;
  std::optional<reports::Request> request;
  std::optional<reports::Report> resumed;
};

struct GeneratorArguments {
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::optional<uint64_t> seed;
  bool valid_only = false;
  bool huge = false;
  std::vector<std::string> around;
  std::optional<int> version;
};

struct FuzzArguments {
  GeneratorArguments generator;
  std::optional<double> time;
  std::optional<int64_t> cases;
  reports::Shard shard;
};

struct ReplayArguments {
  std::vector<std::string> paths;
  GeneratorArguments generator;
  std::optional<int64_t> index;
  std::string report;
  std::vector<std::string> scope;
  std::optional<std::string> hash;
};

struct Program {
  const TargetTable& targets;
  // The words that started it, the program's own name first.
  std::vector<std::string> words;
};

int fuzz_command(const Program& program, const JudgingArguments& judging,
                 const FuzzArguments& arguments);
int replay_command(const Program& program, const JudgingArguments& judging,
                   const ReplayArguments& arguments);
int conform_command(const Program& program, const JudgingArguments& judging,
                    const GeneratorArguments& filter);
int infer_command(const std::string& path);
int targets_command(const Program& program, const JudgingArguments& judging);
int export_command(const Program& program, const JudgingArguments& judging,
                   const std::string& path);

}  // namespace opjury::harness
