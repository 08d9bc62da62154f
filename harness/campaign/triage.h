#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "harness/campaign/incident.h"
#include "harness/campaign/jury.h"

namespace opjury::harness {

// "cases.jsonl:12 (its name)", or "seed 7, index 120"
std::string source_text(const Entry& entry);

class Inquiry;

// Turns failures into findings: shrinks each that no finding explains yet, and groups the rest.
// Given the same incidents in the same order, it gives the same findings.
class Triage {
 public:
  explicit Triage(Jury& jury) : jury_(jury) {}

  // True if a finding is new, or met for the first time. If the run is interrupted, the finding
  // keeps the simplest case reached so far.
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
  };

  bool investigate(const Incident& incident, Inquiry& inquiry);
  // What identifies the inquiry's case as it now stands.
  Group identify(const Incident& incident, const Inquiry& inquiry, bool is_reproduced);
  Group* explainer_of(const Group& group);
  void file(Group group);
  static bool is_related(const Group& group, size_t seat, const std::string& op, Kind kind);
  std::vector<Group*> related(size_t seat, const std::string& op, Kind kind);

  Jury& jury_;
  std::vector<Group> groups_;
  // By seat, operator and kind: the incidents since the last that made a new finding.
  std::map<std::tuple<size_t, std::string, Kind>, int64_t> fruitless_;
};

}  // namespace opjury::harness
