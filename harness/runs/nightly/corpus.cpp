#include "harness/runs/nightly/corpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/sources/files/case_json.h"
#include "harness/support/stable_hash.h"
#include "ops/text.h"
#include "reports/files.h"

namespace opjury::harness {
namespace {

bool has_case_files(const std::filesystem::path& folder) {
  const std::filesystem::recursive_directory_iterator entries(folder);
  return std::any_of(begin(entries), end(entries), [](const auto& entry) {
    const std::string name = lowercase(entry.path().filename().string());
    return !name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".jsonl"));
  });
}

}  // namespace

Corpus::Corpus(std::filesystem::path folder) : folder_(std::move(folder)) {
  reports::create_folder(folder_);
}

SavedCases Corpus::load(const reports::Shard& shard, const Limits& limits) const {
  if (!has_case_files(folder_)) return {};
  SavedCases saved = load_cases(std::vector{folder_.string()}, limits);
  std::erase_if(saved.cases, [&](const SavedCase& entry) {
    return stable_hash(case_text(entry.test)) % shard.count != shard.index - 1;
  });
  return saved;
}

void Corpus::add(const reports::Finding& finding) const {
  const std::filesystem::path path = folder_ / fmt::format("{}-{}.json", finding.op, finding.id);
  if (std::filesystem::exists(path)) return;
  Case test = parse_case(finding.case_json);
  if (test.name.empty()) test.name = fmt::format("{} on {}", name_of(finding.kind), finding.target);
  reports::write_atomically(path, reports::reformatted(case_text(test)));
}

}  // namespace opjury::harness
