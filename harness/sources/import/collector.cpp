#include "harness/sources/import/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/operators/calls.h"
#include "harness/sources/files/case_json.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

using reports::counted;

constexpr size_t kMostImportErrors = 100;

// Two ways to write one call must give one text.
void drop_defaults(Case& test) {
  std::erase_if(test.attrs,
                [&](const auto& given) { return has_default_value(test, given.first); });
  for (Input& input : test.inputs) {
    TensorSpec& spec = input.spec;
    if (same_layout(*spec.shape, strides_of(spec), row_major_strides(*spec.shape)))
      spec.strides.clear();
  }
}

void check_call(const Case& test) {
  require_dtype(test);
  for (const Input& input : test.inputs) {
    if (!checked_element_count(*input.spec.shape)) throw Unsupported(kPastLimits);
  }
  const std::vector<TensorSpec> outputs = outputs_of(test.call());
  if (test.out) naive::check_output_strides(*outputs[0].shape, test.out->at(0));
}

// For inputs that are not simply the first few, as a gradient's and a mask are not.
bool set_batch_extent(Case& test, int64_t batch) {
  for (const Extent& extent : extents_of(test)) {
    const Site& site = extent.sites[0];
    const bool is_batch =
        extent.role.kind == ExtentRole::batch || extent.role.kind == ExtentRole::count;
    if (is_batch && site.attribute.empty() && site.input == 0 && site.index == 0)
      return set_extent(test, extent, batch);
  }
  return false;
}

// Nothing where the call then breaks a rule, or is still past the limits.
std::optional<Case> with_batch(const Case& test, int64_t batch, const Limits& limits) {
  Case changed = test;
  const size_t batched =
      test.inputs.size() == 1 ? 1 : operator_of(test).editing.batched_inputs(test);
  for (size_t i = 0; i < batched; ++i) resize_axis(changed.inputs[i], 0, batch);
  if (batched == 0 && !set_batch_extent(changed, batch)) return std::nullopt;
  if (!outputs_if_valid(changed)) return std::nullopt;
  refit_out(test, changed);
  return is_within(changed, limits) ? std::optional(changed) : std::nullopt;
}

// Halves the batch of a case that is past the limits, until it is within them.
Case with_smaller_batch(const Case& test, const Limits& limits) {
  const Dims& shape = test.shape(0);
  for (int64_t batch = shape.size() < 2 ? 0 : shape[0] / 2; batch > 0; batch /= 2) {
    if (std::optional<Case> smaller = with_batch(test, batch, limits)) return *smaller;
  }
  throw Unsupported(kPastLimits);
}

}  // namespace

void require_dtype(const Case& test) {
  if (!operator_of(test).takes(test.dtype()))
    throw Unsupported(fmt::format("{} takes no {}", test.op, name_of(test.dtype())));
}

bool CaseCollector::publish(Case test, std::string source) {
  const bool is_too_large = !is_within(test, limits_);
  if (is_too_large) {
    const Case whole = std::exchange(test, with_smaller_batch(test, limits_));
    source += fmt::format(", with its batch cut from {}", whole.shape(0)[0]);
  }
  drop_defaults(test);
  std::string name = std::exchange(test.name, "");
  if (!seen_.insert(case_text(test)).second) return false;
  test.name = std::move(name);
  test.source = std::move(source);
  smaller_batches_ += is_too_large ? 1 : 0;
  publish_(case_text(test));
  return true;
}

void CaseCollector::add(const Origin& origin, const std::function<Translation()>& make) {
  try {
    Translation call = make();
    for (const Case& test : call.cases) check_call(test);
    bool is_new = false;
    for (const Case& test : call.cases) {
      try {
        is_new |= publish(test, origin.place);
      } catch (const Unsupported& reason) {
        if (&test == &call.cases.front()) throw;
        call.left_out.insert(fmt::format("its {}, since {}", test.op, reason.what()));
      }
    }
    duplicates_ += origin.calls - (is_new ? 1 : 0);
    if (!call.left_out.empty()) partial_calls_ += origin.calls;
    for (const std::string& part : call.left_out) left_out_[{origin.op, part}] += origin.calls;
  } catch (const Unsupported& reason) {
    skip(origin, reason.what());
  } catch (const InvalidCall& error) {
    fail(origin.place, fmt::format("the {} breaks the rule that {}", origin.op, error.what()));
  } catch (const BadInput& error) {
    fail(origin.place, error.what());
  }
}

void CaseCollector::skip(const Origin& origin, const std::string& reason) {
  skipped_[{origin.op, reason}] += origin.calls;
}

void CaseCollector::fail(const std::string& place, std::string_view cause) {
  std::string error = fmt::format("{}: {}", place, cause);
  // A list of option values repeats its descriptor's error.
  if (!errors_.empty() && errors_.back() == error) return;
  if (++failures_ <= kMostImportErrors) errors_.push_back(std::move(error));
}

std::string CaseCollector::table_of(const Counts& counts) {
  std::vector<std::pair<int64_t, std::string>> rows;
  for (const auto& [cause, count] : counts)
    rows.emplace_back(-count, reports::printable(cause.first + ": " + cause.second));
  std::ranges::sort(rows);
  std::string table;
  for (const auto& [count, cause] : rows)
    table += fmt::format("\n{:>6} {}", reports::grouped(-count), cause);
  return table;
}

std::vector<std::string> CaseCollector::messages() const {
  std::vector<std::string> lines = errors_;
  if (failures_ > std::ssize(errors_))
    lines.push_back("and " + counted(failures_ - std::ssize(errors_), "more error"));
  if (seen_.empty() && skipped_.empty()) {
    if (lines.empty()) lines.emplace_back("there is no operator call to import");
    return lines;
  }
  lines.insert(lines.end(), notes_.begin(), notes_.end());
  if (smaller_batches_ > 0) {
    lines.push_back(fmt::format(
        "cut the batch of {} to fit the limits, which --max-elements, --max-work and --max-bytes "
        "raise",
        counted(smaller_batches_, "case")));
  }
  if (seen_.empty()) lines.emplace_back("no case came out, since every call was skipped");
  if (partial_calls_ > 0) {
    lines.push_back(fmt::format("left out parts of {}{}", counted(partial_calls_, "call"),
                                table_of(left_out_)));
  }

  int64_t skipped = 0;
  for (const auto& [why, count] : skipped_) skipped += count;
  lines.push_back(fmt::format("imported {}; dropped {}; skipped {}{}",
                              counted(std::ssize(seen_), "case"), counted(duplicates_, "duplicate"),
                              counted(skipped, "call"), table_of(skipped_)));
  return lines;
}

}  // namespace opjury::harness
