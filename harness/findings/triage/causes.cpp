#include "harness/findings/triage/causes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "harness/findings/triage/backlog.h"
#include "harness/findings/triage/scales.h"
#include "harness/judge/verdict.h"
#include "harness/operators/builtin/derived.h"
#include "harness/operators/registry.h"
#include "harness/problem/features.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

using reports::Finding;

constexpr std::string_view kBrokenRule = "broken rule";
constexpr std::string_view kOverread = "overread=";

bool is_of_invalid_call(const Finding& form) {
  return std::ranges::any_of(form.needs,
                             [](const std::string& need) { return need.starts_with(kBrokenRule); });
}

// 0 unless a harmless read past a buffer is all that there is to it.
int overread_of(const Finding& form) {
  const size_t clause = form.diagnosis.declaration.find(kOverread);
  if (clause == std::string::npos) return 0;
  return std::atoi(&form.diagnosis.declaration[clause + kOverread.size()]);
}

// What a clamp, a comparison or a product with padding does to a value that is not finite. Empty
// for any other failure.
std::string_view loss_in(const Finding& form) {
  if (form.kind != Kind::wrong_value || !form.mismatch) return "";
  const reports::Mismatch& mismatch = *form.mismatch;
  if (mismatch.expected == "nan") return "a NaN is dropped";
  if (mismatch.actual == "nan") return "a NaN spreads";
  const bool saturates = mismatch.expected.ends_with("inf");
  return saturates ? "an infinity is clamped" : "";
}

// What two forms are compared by.
struct Clues {
  explicit Clues(const Finding& finding) : form(&finding), forward(finding.op), family(finding.op) {
    const auto op = std::ranges::find(operators(), finding.op, &Operator::name);
    if (op != operators().end()) {
      forward = forward_name(*op);
      family = operator_named(forward).family;
    }
    for (const std::string& need : finding.needs) {
      const std::string name = need.substr(0, need.find('='));
      const AttributeSpec* spec = op == operators().end() ? nullptr : op->signature.find(name);
      if (only_gives_room(need) || need == "inference") continue;
      const bool is_mode = spec != nullptr && spec->presence == AttributeSpec::required;
      const std::optional<DType> dtype = parse_dtype(need);
      const bool is_rank = need.find("-D") == 1;
      if (dtype || is_mode || is_rank) {
        setting.insert(dtype && is_real_float(*dtype) && size_of(*dtype) == 2 ? "16 bits" : need);
      } else {
        trigger.insert(name);
      }
    }
    if (finding.is_partly_shrunk) return;
    try {
      for (const auto& [name, scale] : scales_of(parse_case(finding.case_json))) {
        if (scale.value >= kLeastOwnSize) thresholds[name] = scale.value;
      }
    } catch (const BadInput&) {
      // A later release's operator, which goes with nothing else.
      thresholds[finding.id] = 0;
    }
  }

  // It shows wherever the call goes, whatever the operator.
  bool needs_only(const Features& features) const {
    return !trigger.empty() && thresholds.empty() && std::ranges::includes(features, trigger);
  }

  static constexpr int64_t kLeastOwnSize = 6;

  const Finding* form;
  std::string forward;  // the operator, or the one whose gradient it is
  std::string family;
  Features trigger;  // what the call must have
  Features setting;  // which kernel it goes to: the dtype, the rank and a mode
  std::map<std::string, int64_t> thresholds;
};

// Helpers that a library's operators share: how they read a tail, clamp a NaN, or fill `out`.
bool share_a_habit(const Clues& a, const Clues& b) {
  if (overread_of(*a.form) > 0 && overread_of(*b.form) > 0) return true;
  const std::string& declaration = a.form->diagnosis.declaration;
  for (const char* clause : {"output=", "precision=", "rounding="}) {
    if (declaration.find(clause) != std::string::npos)
      return declaration == b.form->diagnosis.declaration;
  }
  // An instruction that flushes serves whichever sizes are sent to it.
  if (a.trigger == Features{"subnormals"} && b.trigger == a.trigger && a.form->kind == b.form->kind)
    return a.setting == b.setting;
  const auto both_need_only = [&](const Features& features) {
    return a.needs_only(features) && b.needs_only(features);
  };
  return (!loss_in(*a.form).empty() && loss_in(*a.form) == loss_in(*b.form) &&
          both_need_only({"NaN", "infinity"})) ||
         (a.needs_only({"out", "strided out"}) && a.trigger.contains("strided out") &&
          b.trigger.contains("strided out") && b.thresholds.empty() &&
          a.form->in_inference == b.form->in_inference);
}

// Without a trigger there is little to go by. It may be one refusal by two operators, or one fault
// in both 16-bit dtypes, or in both inference and the run.
bool are_twins(const Finding& a, const Finding& b) {
  if (a.kind != b.kind) return false;
  if (a.op != b.op)
    return a.kind == Kind::rejected_valid && a.message == b.message && a.needs == b.needs;
  const auto has = [](const Finding& form, const char* need) {
    return std::ranges::count(form.needs, need) > 0;
  };
  return a.in_inference != b.in_inference || has(a, "f16") != has(b, "f16");
}

// A kernel that mishandles a feature gives a wrong shape in one call, and a refusal or wrong values
// in another. A crash counts only where it needs no more.
bool mishandle_one_feature(const Clues& general, const Clues& special) {
  const Finding& a = *general.form;
  const Finding& b = *special.form;
  if (general.family != special.family || general.thresholds != special.thresholds ||
      general.setting != special.setting)
    return false;
  if (general.trigger.empty()) return special.trigger.empty() && are_twins(a, b);
  // Equal needs stay apart only where a known finding's extent has told them apart.
  if (a.op != b.op || (a.needs == b.needs && family_of(a.kind) == family_of(b.kind))) return false;
  if (std::min(family_of(a.kind), family_of(b.kind)) <= Kind::timeout)
    return general.trigger == special.trigger;
  // A refusal does not explain the wrong results of calls that have more, and are taken.
  if (a.kind == Kind::rejected_valid && b.kind != a.kind) return general.trigger == special.trigger;
  return std::ranges::includes(special.trigger, general.trigger);
}

// A gradient runs its forward operator, or shares that one's checks.
bool shows_in_gradient_too(const Clues& a, const Clues& b) {
  return a.form->op != b.form->op && a.forward == b.forward && a.form->kind == b.form->kind &&
         a.form->needs == b.form->needs && a.thresholds == b.thresholds &&
         !(a.trigger.empty() && a.thresholds.empty());
}

// A few words, such as an exception's bare name, may stand for any refusal.
bool are_worded_alike(const Finding& a, const Finding& b) {
  constexpr size_t kLeastTelling = 60;
  const auto last_line = [](const std::string& text) { return text.substr(text.rfind('\n') + 1); };
  return last_line(a.message).size() >= kLeastTelling &&
         last_line(a.message) == last_line(b.message);
}

// A shape function that takes invalid calls was written without checks, rather than short of one.
bool infer_unchecked(const Clues& a, const Clues& b) {
  return a.family == b.family && a.form->in_inference && b.form->in_inference &&
         a.form->kind == Kind::accepted_invalid && b.form->kind == Kind::accepted_invalid;
}

bool have_one_cause(const Clues& a, const Clues& b) {
  const Finding& first = *a.form;
  const Finding& second = *b.form;
  if (first.target != second.target || first.against_oracle != second.against_oracle ||
      first.known_reason != second.known_reason || first.in_baseline != second.in_baseline ||
      first.stands_alone == "expect" || second.stands_alone == "expect" ||
      is_of_invalid_call(first) != is_of_invalid_call(second))
    return false;
  if (is_of_invalid_call(first)) return a.trigger == b.trigger || infer_unchecked(a, b);
  if (!first.site.empty() && first.site == second.site) return true;
  if (a.forward == b.forward && first.kind == Kind::rejected_valid && second.kind == first.kind &&
      are_worded_alike(first, second))
    return true;
  // Nothing tells one that was never examined from another of its kind.
  if (is_unfinished(first) || is_unfinished(second))
    return first.op == second.op && family_of(first.kind) == family_of(second.kind);
  if (first.is_partly_shrunk || second.is_partly_shrunk) return false;
  return share_a_habit(a, b) || shows_in_gradient_too(a, b) || mishandle_one_feature(a, b);
}

auto gravity_of(const Finding& form) {
  return std::tuple(form.against_oracle, is_of_invalid_call(form), reports::severity_of(form.kind));
}

auto worst_of(const Finding& finding) {
  auto worst = gravity_of(finding);
  for (const Finding& form : finding.other_forms) worst = std::min(worst, gravity_of(form));
  return worst;
}

// A fault in memory leads, and else the form that needs least. Its declaration must do for them
// all.
Finding with_forms(std::vector<Finding> forms, const std::set<std::string>& apart) {
  std::ranges::stable_sort(forms, {}, [&](const Finding& form) {
    return std::tuple(!apart.contains(form.id), form.is_partly_shrunk,
                      family_of(form.kind) != Kind::crash, -overread_of(form),
                      form.needs.size() - (form.in_inference ? 1 : 0), !form.in_inference,
                      gravity_of(form), form.id);
  });
  Finding finding = std::move(forms.front());
  forms.erase(forms.begin());
  for (const Finding& form : forms) finding.count += form.count;
  finding.other_forms = std::move(forms);
  return finding;
}

}  // namespace

std::vector<Finding> by_cause(std::vector<Finding> forms, const std::set<std::string>& apart) {
  const std::vector<Clues> clues(forms.begin(), forms.end());
  // Each form follows at most one other, so that one which two faults explain does not join them.
  std::vector<size_t> order(forms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::tuple(!apart.contains(forms[i].id), forms[i].is_partly_shrunk,
                      clues[i].trigger.size(), forms[i].id);
  });
  std::vector<size_t> cause(forms.size());
  for (auto next = order.begin(); next != order.end(); ++next) {
    const auto leader = std::find_if(order.begin(), next, [&](size_t earlier) {
      return !apart.contains(forms[*next].id) && (have_one_cause(clues[earlier], clues[*next]) ||
                                                  have_one_cause(clues[*next], clues[earlier]));
    });
    cause[*next] = leader == next ? *next : cause[*leader];
  }
  std::vector<std::vector<Finding>> groups(forms.size());
  for (size_t i = 0; i < forms.size(); ++i) groups[cause[i]].push_back(std::move(forms[i]));
  std::vector<Finding> findings;
  for (std::vector<Finding>& group : groups) {
    if (!group.empty()) findings.push_back(with_forms(std::move(group), apart));
  }
  std::ranges::stable_sort(findings, {}, worst_of);
  return findings;
}

std::vector<Finding> each_form(std::vector<Finding> findings) {
  std::vector<Finding> forms;
  for (Finding& finding : findings) {
    std::vector<Finding> others = each_form(std::exchange(finding.other_forms, {}));
    for (const Finding& other : others) finding.count -= std::min(other.count, finding.count - 1);
    forms.push_back(std::move(finding));
    std::ranges::move(others, std::back_inserter(forms));
  }
  return forms;
}

}  // namespace opjury::harness
