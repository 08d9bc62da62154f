#include "harness/runs/nightly/listed.h"

#include <filesystem>

#include "harness/judge/verdict.h"
#include "harness/problem/features.h"
#include "harness/support/data_folder.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// "torch-2.13.jsonl:4" gives "torch".
std::string target_of(const std::string& place) {
  const std::string file = lowercase(std::filesystem::path(place).filename().string());
  const size_t version = file.find_first_of("0123456789.");
  const bool has_version = version != std::string::npos && version > 1 && file[version - 1] == '-';
  return has_version ? file.substr(0, version - 1) : "";
}

std::optional<Kind> kind_of(const std::string& source) {
  const auto name = std::ranges::find(reports::kKindNames, source.substr(0, source.find(' ')));
  if (name == reports::kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(name - reports::kKindNames.begin());
}

// Two shrinkings of one fault may end at other sizes and values.
Features essence_of(std::span<const std::string> needs) {
  Features essence(needs.begin(), needs.end());
  std::erase_if(essence, only_gives_room);
  return essence;
}

// The subfolder has the findings of Python checks, whose operators no other run has.
std::vector<std::string> shipped_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(data_folder() / "corpus/findings")) {
    if (!entry.is_directory()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

bool ListedFault::may_be_in(const std::string& participant) const {
  return target.empty() || participant.substr(0, participant.find('@')) == target ||
         reports::is_file_target(participant);
}

bool is_list_of_cases(const std::string& path) {
  return path == kShippedFindings || lowercase(path).ends_with(".jsonl") ||
         std::filesystem::is_directory(path);
}

std::vector<ListedFault> load_listed(const std::string& path, const Limits& limits) {
  const std::vector<std::string> paths =
      path == kShippedFindings ? shipped_files() : std::vector{path};
  SavedCases saved = load_cases(paths, limits);
  if (!saved.errors.empty()) throw BadInput(join(saved.errors, "\n"));
  std::vector<ListedFault> faults;
  faults.reserve(saved.cases.size());
  for (const SavedCase& entry : saved.cases) {
    faults.push_back({entry.test, entry.test.name.empty() ? entry.place : entry.test.name,
                      target_of(entry.place),
                      entry.finding ? entry.finding->kind : kind_of(entry.test.source)});
  }
  return faults;
}

std::string listed_name(std::span<const ListedFault> faults, const reports::Finding& finding) {
  if (finding.is_partly_shrunk) return "";
  for (const ListedFault& fault : faults) {
    const std::string& implementation = fault.test.execution.variant.implementation;
    if (fault.test.op != finding.op || !fault.may_be_in(finding.target) ||
        family_of(fault.kind.value_or(finding.kind)) != family_of(finding.kind) ||
        !finding.variant.starts_with(implementation))
      continue;
    const Fingerprint fingerprint(Problem(fault.test), finding.in_inference);
    const Features essence = essence_of(fingerprint.needs());
    // Where sizes are all that it needs, they must be the same ones.
    if (essence.empty() ? fingerprint.needs() == finding.needs
                        : essence == essence_of(finding.needs))
      return fault.name;
  }
  return "";
}

}  // namespace opjury::harness
