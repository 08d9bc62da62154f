#pragma once

// Faults that are listed as plain cases, as those in corpus/findings are. Each case's name says
// what is wrong, its source starts with the kind of failure, and its file is named for the target.

#include "harness/sources/files/case_files.h"

namespace opjury::harness {

// For --known: the word for corpus/findings.
inline constexpr std::string_view kShippedFindings = "shipped";

struct ListedFault {
  Case test;
  std::string name;
  std::string target;  // empty where the file's name gives none
  std::optional<reports::Kind> kind;

  // A user's own file may wrap any library.
  bool may_be_in(const std::string& participant) const;
};

// A folder or a .jsonl file is such a list, and anything else a file of known findings.
bool is_list_of_cases(const std::string& path);

// Throws BadInput.
std::vector<ListedFault> load_listed(const std::string& path, const Limits& limits);

// The name of the fault whose case has the finding's target, operator, kind and needs, if any.
std::string listed_name(std::span<const ListedFault> faults, const reports::Finding& finding);

}  // namespace opjury::harness
