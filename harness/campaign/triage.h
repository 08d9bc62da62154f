#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "harness/campaign/jury.h"
#include "harness/shrink/features.h"

namespace opjury::harness {

// A case, and where it came from.
struct Entry {
  Case test;
  std::string place{};  // of a saved case
  std::optional<uint64_t> seed{};
  std::optional<int64_t> index{};
};

// "cases.jsonl:12 (its name)", or "seed 7, index 120"
std::string source_text(const Entry& entry);

// One seat's failure on one case.
struct Incident {
  Entry entry;
  size_t seat;
  Failure failure;
  Signature signature;
};

// Turns failures into findings: shrinks each that no finding explains yet, and groups the rest.
// Given the same incidents in the same order, it gives the same findings.
class Triage {
 public:
  explicit Triage(Jury& jury) : jury_(jury) {}

  // True if this made a new finding. If the run is interrupted, the finding keeps the simplest case
  // reached so far.
  bool add(const Incident& incident);

  // Takes a finding of another run, with its count. One against no seat here is ignored.
  void adopt(const reports::Finding& finding);

  // Those with a count above 0.
  std::vector<reports::Finding> findings() const;

 private:
  struct Group {
    reports::Finding finding;
    size_t seat;
    std::vector<Signature> signatures;  // of each shrunk case that led here
    int64_t costly_attempts;
    // It came from another run, which knows it by its id, so it is never merged into another.
    bool is_adopted = false;
  };

  Group investigate(const Incident& incident);
  bool file(Group group);
  std::vector<Group*> related(size_t seat, const std::string& op, Kind kind);

  Jury& jury_;
  std::vector<Group> groups_;
  // By seat, operator and kind: the incidents since the last that made a new finding.
  std::map<std::tuple<size_t, std::string, Kind>, int64_t> fruitless_;
};

}  // namespace opjury::harness
