#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "harness/findings/triage/extent.h"
#include "harness/findings/triage/failed_case.h"
#include "harness/judge/worker_set.h"

namespace opjury::harness {

// "cases.jsonl:12 (its name)", or "seed 7, index 120"
std::string source_text(const SourcedCase& entry);

class FailureReducer;

// Turns failures into findings: shrinks each that no finding explains yet, and groups the rest.
// Given the same failures in the same order, it gives the same findings.
class Triage {
 public:
  explicit Triage(WorkerSet& workers) : workers_(workers) {}

  // True if a finding is new, or met for the first time. If the run is interrupted, the finding
  // keeps the simplest case reached so far.
  bool add(const FailedCase& failed);

  // Takes a finding of another run, with its count. One against no participant here is ignored.
  void adopt(const reports::Finding& finding);

  // Those with a count above 0.
  std::vector<reports::Finding> findings() const;

 private:
  struct Group {
    reports::Finding finding;
    size_t participant;
    std::vector<Fingerprint> fingerprints;  // of each shrunk case that led here
    Case shrunk{};

    bool is_known() const { return !finding.known_reason.empty(); }
  };

  bool investigate(const FailedCase& failed, FailureReducer& reducer);
  // What identifies the reducer's case as it now stands.
  Group identify(const FailedCase& failed, const FailureReducer& reducer, bool is_reproduced);
  Group* explainer_of(const Group& group, const FailedCase& failed, const FailureReducer& reducer);
  // Whether a failure lies within a known finding's extent. Any does for one that is not known.
  bool admits(const Group& group, const FailedCase& failed, const Case& test,
              const Failure& failure);
  bool join(const FailedCase& failed, Group& group);
  // Judges a case again without what fails in a known way, and adds what that shows.
  bool add_masked(const FailedCase& failed, const reports::Finding& known);
  FaultProbe probe_for(const FailedCase& failed, const Failure& like) {
    return {workers_, failed.participant, like, failed.unmasking};
  }
  void file(Group group);
  static bool is_related(const Group& group, size_t participant, const std::string& op, Kind kind);
  std::vector<Group*> related(size_t participant, const std::string& op, Kind kind);

  WorkerSet& workers_;
  std::vector<Group> groups_;
  // By participant, operator and kind: the failures since the last that made a new finding.
  std::map<std::tuple<size_t, std::string, Kind>, int64_t> fruitless_;
};

}  // namespace opjury::harness
