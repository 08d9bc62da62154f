#pragma once

#include <filesystem>

#include "harness/sources/files/case_files.h"

namespace opjury::harness {

// A folder of cases that once failed. Any number of runs may use it at once.
class Corpus {
 public:
  // Creates the folder.
  explicit Corpus(std::filesystem::path folder);

  // The shard's share. A case is the same shard's however the folder grows.
  SavedCases load(const reports::Shard& shard, const Limits& limits) const;

  // Saves the finding's case as <op>-<id>.json, unless that file is there.
  void add(const reports::Finding& finding) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace opjury::harness
