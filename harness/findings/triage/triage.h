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

// For a case that is already shrunk, and has just failed. Its id is only the case's.
reports::Finding finding_for(WorkerSet& workers, size_t participant, const Problem& problem,
                             const Failure& failure, const JudgeOptions& unmasking);

class FailureReducer;

// Until when a failure may be shrunk, and until when what that gives may be diagnosed.
struct Allowance {
  Deadline shrinking{};
  Deadline finishing{};
};

// Turns failures into findings: shrinks each that no finding explains yet, and groups the rest.
// Given the same failures in the same order, it gives the same findings.
class Triage {
 public:
  explicit Triage(WorkerSet& workers) : workers_(workers) {}

  struct Result {
    // Of the finding that it is now counted under, and whether that was met for the first time.
    std::string finding_id{};
    bool is_new = false;
    // What a known finding had hidden in the same case. It is yet to be added.
    std::optional<FailedCase> unmasked{};
    // If the time ran out or the run was stopped, nothing is counted. This is the simplest form so
    // far.
    std::optional<std::pair<Case, Failure>> cut_short{};
  };
  Result add(const FailedCase& failed, const Allowance& allowance = {});

  // Measuring how far a new finding's fault reaches takes long, and so is a step of its own.
  bool has_unmeasured() const;
  void measure_next(Deadline deadline);

  // These ask no target. The first gives the finding whose needs the case has, if any.
  std::string covering_id(const FailedCase& failed) const;
  // Whether its sizes let it be a fault that is accepted.
  bool may_be_known(const FailedCase& failed) const;
  // One that is not accepted, and that it looks like.
  std::string likeliest_new_id(const FailedCase& failed) const;
  // A finding may have turned out to be a special form of another.
  std::string heir_of(std::string id) const;
  // It claims no needs.
  reports::Finding unshrunk_finding(const FailedCase& failed) const;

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
    // Until its extent is measured: the failure that led to it, and that of its own case.
    std::optional<std::pair<FailedCase, Failure>> unmeasured{};

    // It is in inference, and the kernel has not yet failed in the same way.
    bool may_hide_run = false;

    bool is_known() const { return !finding.known_reason.empty(); }
  };

  Result join_or_investigate(const FailedCase& failed, FailureReducer& reducer,
                             const Allowance& allowance);
  Result investigate(const FailedCase& failed, FailureReducer& reducer, Deadline finishing);
  void examine(const FailedCase& failed, FailureReducer& reducer, bool is_reproduced,
               reports::Finding& finding);
  // What identifies the reducer's case as it now stands.
  Group identify(const FailedCase& failed, const FailureReducer& reducer, bool is_reproduced) const;
  Group* explainer_of(const Group& group, const FailedCase& failed, const FailureReducer& reducer);
  // Whether a failure lies within a known finding's extent. Any does for one that is not known.
  bool admits(const Group& group, const FailedCase& failed, const Case& test,
              const Failure& failure);
  Result join(const FailedCase& failed, Group& group);
  // Judges a case again without what fails in a known way.
  std::optional<FailedCase> unmask(const FailedCase& failed, const reports::Finding& known);
  // The same fault in the kernel, which would otherwise be new once inference's is accepted.
  std::optional<FailedCase> twin_in_run(const FailedCase& failed, Group& group);
  FaultProbe probe_for(const FailedCase& failed, const Failure& like) {
    return {workers_, failed.participant, like, failed.unmasking};
  }
  void file(Group group);
  static bool is_related(const Group& group, size_t participant, const std::string& op, Kind kind);
  std::vector<Group*> related(size_t participant, const std::string& op, Kind kind);

  WorkerSet& workers_;
  std::vector<Group> groups_;
  std::map<std::string, std::string> heirs_;  // by the id of an absorbed finding
  // By participant, operator and kind: the failures since the last that made a new finding.
  std::map<std::tuple<size_t, std::string, Kind>, int64_t> fruitless_;
};

}  // namespace opjury::harness
