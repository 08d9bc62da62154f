#pragma once

#include <deque>
#include <map>

#include "harness/findings/triage/triage.h"

namespace opjury::harness {

// Whether a finding only stands in for failures that were waiting to be examined.
bool is_unfinished(const reports::Finding& finding);

// The failures that wait for triage. Those that look alike make a pile, and the piles share the
// time evenly, so that a fault that fails often or shrinks slowly holds up no other.
class Backlog {
 public:
  explicit Backlog(Triage& triage) : triage_(triage) {}

  // It stands for `count` failures.
  void push(const FailedCase& failed, int64_t count = 1);
  bool empty() const;

  // Gives the most urgent failure to triage. If the time runs out it keeps its place, and goes on
  // later from its simplest case. True if a finding is new or has changed.
  bool examine_next(Seconds slice, const Allowance& allowance);

  // Triage's own, with the waiting failures counted under those that they look like. Each of the
  // others has an unfinished one.
  std::vector<reports::Finding> findings();

 private:
  struct Pile {
    std::deque<FailedCase> failures;
    int64_t unkept = 0;  // further ones, which are only counted
    int severity = 0;
    bool is_covered = false;  // its cases have all that some finding needs
    Seconds spent{0};
    // Of its first failure.
    int cuts = 0;
    Seconds spent_on_first{0};
    bool may_be_known = false;
    // The last of its failures that triage dealt with, as it was shrunk.
    std::string finding_id;
    std::optional<reports::Finding> stand_in;

    // Whether what waits can go under an accepted finding unseen. A failure that takes longer than
    // all before it is not like them.
    bool passes_for_known() const {
      return may_be_known && spent_on_first < std::max(spent - spent_on_first, Seconds(1));
    }
    // One quick look mostly settles it, and without that it would be reported as new.
    bool is_likely_known() const {
      return !failures.empty() && is_covered && may_be_known && spent == Seconds(0);
    }
    // It may be a fault of which nothing is known yet.
    bool is_fresh() const { return !failures.empty() && !is_covered && spent == Seconds(0); }
  };

  // What the failures of one pile have in common.
  struct Look {
    size_t participant;
    std::string op;
    Kind kind;
    bool in_inference;
    bool only_against_expect;
    std::string implementation;
    std::string symptom;
    std::string site;
    std::string broken_rule;
    std::string covering_id;
    bool may_be_known;

    auto operator<=>(const Look&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  Triage& triage_;
  std::map<Look, Pile> piles_;
};

}  // namespace opjury::harness
