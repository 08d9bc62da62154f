#include "harness/problem/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/operators/calls.h"
#include "reports/json_file.h"

namespace opjury::harness {
namespace {

constexpr int64_t kWidestSpan = int64_t{1} << 38;
// In a tensor with wide gaps, each element may have a page to itself.
constexpr double kMappedBytesAnElement = 4096;

void refuse_past(std::string_view what, double amount, int64_t limit, const char* flag) {
  if (amount <= static_cast<double>(limit) || limit == INT64_MAX) return;
  throw BadInput(
      fmt::format("the case needs {:.3g} {}, and the limit is {:.3g}; {} raises it, and "
                  "\"infer_only\": true judges a case's shapes alone",
                  amount, what, static_cast<double>(limit), flag));
}

}  // namespace

void check_limits(const Case& test, const Limits& limits) {
  for (const Case& earlier : test.history) check_limits(earlier, limits);
  const Call call = test.call();
  if (test.infer_only || !std::ranges::all_of(call.inputs, is_known)) return;
  std::vector<TensorSpec> tensors;
  double work = 0;
  double elements = 0;
  try {
    tensors = outputs_of(call);
    work = oracle_work(call, tensors);
    elements = operator_of(test).oracle.scratch(operator_of(test).signature.read(call));
  } catch (const InvalidCall&) {
    // Only the inputs of an invalid call are made.
  } catch (const Unsupported& error) {
    throw BadInput(error.what());
  }
  for (size_t i = 0; test.out && i < std::min(tensors.size(), test.out->size()); ++i) {
    if (test.out->at(i).size() == tensors[i].shape->size()) tensors[i].strides = test.out->at(i);
  }
  tensors.insert(tensors.end(), call.inputs.begin(), call.inputs.end());

  double spanned = 0;
  double mapped = 0;
  for (const TensorSpec& spec : tensors) {
    const auto count = static_cast<double>(checked_element_count(*spec.shape).value_or(INT64_MAX));
    const double bytes =
        static_cast<double>(checked_span(*spec.shape, strides_of(spec)).value_or(INT64_MAX)) *
        static_cast<double>(size_of(spec.dtype));
    elements += count;
    spanned += bytes;
    mapped += std::min(bytes, count * kMappedBytesAnElement);
  }
  refuse_past("elements", elements, limits.elements, kElementsFlag);
  refuse_past("bytes of buffers", mapped, limits.buffer_bytes, kBufferBytesFlag);
  refuse_past("bytes of addresses", spanned, std::max(kWidestSpan, limits.buffer_bytes),
              kBufferBytesFlag);
  refuse_past("multiplications", work, limits.work, kWorkFlag);
}

bool is_within(const Case& test, const Limits& limits) {
  try {
    check_limits(test, limits);
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

std::string read_text_file(const std::filesystem::path& path, const Limits& limits) {
  return reports::read_text_file(path, limits.file_bytes, kFileBytesFlag);
}

std::vector<std::string> limit_words(const Limits& limits) {
  constexpr std::pair<const char*, int64_t Limits::*> kFlags[] = {
      {kElementsFlag, &Limits::elements},
      {kWorkFlag, &Limits::work},
      {kBufferBytesFlag, &Limits::buffer_bytes},
      {kFileBytesFlag, &Limits::file_bytes}};
  std::vector<std::string> words;
  for (const auto& [flag, limit] : kFlags) {
    if (limits.*limit != Limits{}.*limit)
      words.insert(words.end(), {flag, std::to_string(limits.*limit)});
  }
  return words;
}

}  // namespace opjury::harness
