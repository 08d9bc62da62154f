#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "harness/problem/limits.h"

namespace opjury::harness {

// Where an imported call stands in its file, and what the file calls its operator.
struct Origin {
  std::string place;
  std::string op;
  int64_t calls = 1;
};

// What one call of a file becomes.
struct Translation {
  // A batched product has two.
  std::vector<Case> cases;
  // The parts of the call that no case holds.
  std::set<std::string> left_out{};
};

inline constexpr const char* kPostOps = "post-ops";
inline constexpr const char* kBiasPart = "the bias";
inline constexpr const char* kResultType = "the result's own type";

// Throws Unsupported for a dtype that the case's operator does not take.
void require_dtype(const Case& test);

// Why a call is skipped that is too large at any batch size.
inline constexpr const char* kPastLimits =
    "it is past the limits, which --max-elements, --max-work and --max-bytes raise";

// Collects an import: the distinct cases, and a count of all that gave none.
class CaseCollector {
 public:
  // `publish` gets each new case as a line of JSON.
  CaseCollector(const Limits& limits, std::function<void(const std::string&)> publish)
      : limits_(limits), publish_(std::move(publish)) {}

  // Takes the cases that `make` gives. It throws Unsupported for a call that has no counterpart,
  // and BadInput for one that is written wrongly. A case past the limits gets a smaller batch.
  void add(const Origin& origin, const std::function<Translation()>& make);
  void skip(const Origin& origin, const std::string& reason);
  void fail(const std::string& place, std::string_view cause);
  // Something that was assumed. It is said once.
  void note(const std::string& text) { notes_.insert(text); }

  const Limits& limits() const { return limits_; }
  // Whether nothing was wrong. Every call may still have been skipped.
  bool is_sound() const { return failures_ == 0; }
  // For standard error: errors, notes, and then the counts.
  std::vector<std::string> messages() const;

 private:
  // Calls, by operator and cause.
  using Counts = std::map<std::pair<std::string, std::string>, int64_t>;

  // Whether the case is new.
  bool publish(Case test, std::string source);
  // A line for each count, the largest first.
  static std::string table_of(const Counts& counts);

  Limits limits_;
  std::function<void(const std::string&)> publish_;
  std::unordered_set<std::string> seen_;
  int64_t duplicates_ = 0;
  int64_t smaller_batches_ = 0;
  Counts skipped_;
  Counts left_out_;
  int64_t partial_calls_ = 0;
  std::set<std::string> notes_;
  std::vector<std::string> errors_;
  int64_t failures_ = 0;
};

}  // namespace opjury::harness
