#include "harness/findings/triage/declarations.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// Gives a worker one more clause for a while.
class ClauseScope {
 public:
  ClauseScope(Worker& worker, const std::string& clause)
      : worker_(worker), declared_(worker.info().contract) {
    worker.assume_contract(Contract(declared_.text() + ", " + clause));
  }
  ~ClauseScope() { worker_.assume_contract(std::move(declared_)); }
  ClauseScope(const ClauseScope&) = delete;
  ClauseScope& operator=(const ClauseScope&) = delete;

 private:
  Worker& worker_;
  Contract declared_;
};

bool has_need(const reports::Finding& finding, const std::string& need) {
  return std::ranges::count(finding.needs, need) > 0;
}

// For a refusal that begins or ends at one size, or that needs one attribute.
std::vector<std::string> limits_for(const reports::Finding& finding, const Case& test) {
  std::vector<std::string> attributes;
  for (const auto& [name, value] : test.attrs) {
    if (has_need(finding, name)) attributes.push_back(name);
  }
  if (attributes.size() > 1) return {};
  for (const auto& [name, value] : test.attrs) {
    const AttributeSpec& spec = *attribute_spec(test, name);
    const std::optional<size_t> choice = spec.position_of(value);
    if (!choice || !attributes.empty() || !has_need(finding, name + "=" + spec.choices[*choice]))
      continue;
    std::vector<std::string> others = spec.choices;
    others.erase(others.begin() + static_cast<ptrdiff_t>(*choice));
    if (finding.needs.size() == 1) return {name + "=" + join(others, "|")};
  }
  if (!attributes.empty() && attribute_spec(test, attributes[0])->type == AttributeSpec::flag)
    return {attributes[0] + "=false"};
  std::vector<reports::SizeRange> ranges = finding.extent.value_or(reports::FaultExtent{}).sizes;
  std::ranges::stable_sort(ranges, std::greater(), &reports::SizeRange::from);
  std::vector<std::string> limits;
  for (const reports::SizeRange& range : ranges) {
    const bool is_needed = !attributes.empty() && range.name == attributes[0];
    if (!range.to && (is_needed || (attributes.empty() && range.from > 1)))
      limits.push_back(fmt::format("{}<={}", range.name, range.from - 1));
    if (range.to && range.from == 1 && attributes.empty())
      limits.push_back(fmt::format("{}>={}", range.name, *range.to + 1));
  }
  if (has_need(finding, "empty input")) limits = {"elements>=1"};
  return limits;
}

// The narrowest first.
std::vector<std::string> clauses_to_try(const reports::Finding& finding, const Failure& failure,
                                        const Case& test) {
  std::vector<std::string> clauses;
  for (int bytes = 4; bytes <= 256 && failure.symptom == kStrayAccess; bytes *= 2)
    clauses.push_back(fmt::format("overread={}", bytes));
  if (has_need(finding, "NaN")) clauses.emplace_back("nan=unspecified");
  if (has_need(finding, "infinity")) clauses.emplace_back("inf=unspecified");
  if (finding.kind == Kind::wrong_shape) clauses = {"output=f32", "output=f64"};
  if (finding.kind == Kind::wrong_value) {
    clauses.emplace_back("precision=flush_to_zero");
    if (finding.diagnosis.precision.starts_with("tf32")) clauses.emplace_back("precision=tf32");
    if (size_of(test.dtype()) == 2) clauses.emplace_back("rounding=each_step");
  }
  if (finding.kind == Kind::rejected_valid) {
    for (const std::string& limit : limits_for(finding, test)) try {
        clauses.push_back(Contract(fmt::format("{}.{}", test.op, limit)).text());
      } catch (const BadInput&) {
        // An added operator may have sizes that no clause names.
      }
  }
  return clauses;
}

}  // namespace

std::string explaining_declaration(WorkerSet& workers, const FailedCase& failed, const Case& shrunk,
                                   const reports::Finding& finding) {
  Worker& worker = workers.at(failed.participant);
  // The kernel of a built-in operator's check is always a pickle, and declares by `check`'s
  // options.
  const bool has_options = worker.name().ends_with(".pkl") && !operator_of(shrunk).check;
  if (!worker.info().is_declared && !has_options) return "";
  const Problem problem(shrunk);
  if (problem.validity != Validity::valid)
    return worker.is_python() ? "VALIDATES = False" : ".validates = 0";
  // One that comes and goes would seem to be explained by anything.
  if (!shrunk.history.empty() || shrunk.execution.repeats > 1) return "";
  const bool has_class = worker.info().contract.terms_for(shrunk.op).precision.value_or(
                             worker.info().precision) == Precision::relative;
  const bool has_contract = !worker.info().contract.clauses().empty();
  for (const std::string& clause : clauses_to_try(finding, failed.failure, shrunk)) {
    // Another class would take the place of the declared one, and explain nothing.
    if (has_class && clause.starts_with("precision=")) continue;
    const ClauseScope scope(worker, clause);
    const auto failure_of = [&](const Problem& posed) {
      return workers.ask(failed.participant, posed).value_or(Verdict{}).failure;
    };
    if (failure_of(problem)) continue;
    // The original may well have another fault too.
    const std::optional<Failure> original = failure_of(Problem(failed.entry.test));
    if (original && are_alike(*original, failed.failure)) continue;
    if (has_options) {
      // Without its operator, a limit holds for the gradient too.
      const size_t start = clause.starts_with(shrunk.op + ".") ? shrunk.op.size() + 1 : 0;
      return fmt::format(R"(contract="{}")", clause.substr(start));
    }
    if (!worker.is_python()) return fmt::format(R"("{}" in opjury_contract())", clause);
    return has_contract ? fmt::format(R"("{}" in CONTRACT)", clause)
                        : fmt::format(R"(CONTRACT = "{}")", clause);
  }
  if (!has_need(finding, "strided input") && !has_need(finding, "strided out")) return "";
  if (has_options) return R"(layouts="row_major")";
  return worker.is_python() ? R"(LAYOUTS = ["row_major"])" : R"(.layouts = "row_major")";
}

}  // namespace opjury::harness
