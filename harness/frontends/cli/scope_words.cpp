#include "harness/frontends/cli/scope_words.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/frontends/cli/quantities.h"
#include "harness/operators/registry.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

constexpr std::string_view kCoreWord = "core";
constexpr std::string_view kRankWord = "rank";
constexpr std::pair<std::string_view, bool Scope::*> kDenials[] = {
    {"no-invalid", &Scope::invalid_calls},
    {"no-shape-only", &Scope::shape_only_calls},
    {"no-unknown", &Scope::unknown_sizes},
    {"no-out", &Scope::out_buffers}};

// Written out, so that a new dtype does not change what a saved command means.
std::vector<std::string> unsaid_dtypes() {
  return {"f64", "f32", "f16", "bf16", "i64", "i32", "i8", "u8", "c64", "c128"};
}

void refuse_unknown_word(const std::string& word) {
  std::vector<std::string_view> known = operator_names();
  known.push_back(kCoreWord);
  for (DType dtype : kAllDTypes) known.push_back(name_of(dtype));
  known.insert(known.end(), kLayoutNames.begin(), kLayoutNames.end());
  for (const auto& denial : kDenials) known.push_back(denial.first);
  if (std::ranges::count(known, word) == 0)
    throw BadInput(fmt::format("--scope: unknown word '{}'; {}", word, suggest(word, known)));
}

}  // namespace

std::vector<std::string> scope_words(const Scope& scope) {
  const ScopeNames names = names_in(scope);
  const std::set<std::string> core = core_operators();
  std::vector<std::string> words = names.ops;
  if (std::ranges::all_of(core, [&](const std::string& op) { return scope.has_op(op); })) {
    std::erase_if(words, [&](const std::string& op) { return core.contains(op); });
    words.emplace(words.begin(), kCoreWord);
  }
  if (names.dtypes != unsaid_dtypes())
    words.insert(words.end(), names.dtypes.begin(), names.dtypes.end());
  for (int64_t rank : names.ranks) words.push_back(fmt::format("{}{}", kRankWord, rank));
  if (scope.layouts != Scope{}.layouts)
    words.insert(words.end(), names.layouts.begin(), names.layouts.end());
  for (const auto& [word, allows] : kDenials) {
    if (!(scope.*allows)) words.emplace_back(word);
  }
  return words;
}

Scope scope_from_words(const std::vector<std::string>& words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  ScopeNames names;
  for (const std::string& word : words) {
    if (std::ranges::count(operator_names(), word) > 0) {
      names.ops.push_back(word);
    } else if (word.starts_with(kRankWord)) {
      names.ranks.push_back(static_cast<int64_t>(
          parse_count("--scope: a rank", word.substr(kRankWord.size()), 0, INT64_MAX)));
    } else {
      refuse_unknown_word(word);
    }
  }
  for (DType dtype : kAllDTypes) {
    if (has(name_of(dtype))) names.dtypes.emplace_back(name_of(dtype));
  }
  if (names.dtypes.empty()) names.dtypes = unsaid_dtypes();
  for (std::string_view layout : kLayoutNames) {
    if (has(layout)) names.layouts.emplace_back(layout);
  }
  Scope scope = scope_named(names);
  if (has(kCoreWord) || scope.ops.empty()) scope.ops.merge(core_operators());
  for (const auto& [word, allows] : kDenials) scope.*allows = !has(word);
  return scope;
}

}  // namespace opjury::harness
