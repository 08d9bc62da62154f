#include "harness/case/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <utility>

#include "oracles/naive/naive.h"

namespace opjury::harness {
namespace {

void refuse_past(std::string_view what, double amount, int64_t limit, const char* flag) {
  if (amount <= static_cast<double>(limit)) return;
  throw BadInput(
      fmt::format("the case needs {:.3g} {}, and the limit is {:.3g}; {} raises it, and "
                  "\"infer_only\": true judges a case's shapes alone",
                  amount, what, static_cast<double>(limit), flag));
}

void check_file_size(uintmax_t bytes, const Limits& limits) {
  if (std::cmp_less_equal(bytes, limits.file_bytes)) return;
  throw BadInput(fmt::format("the file is larger than the limit of {} MiB; {} raises it",
                             limits.file_bytes >> 20, kFileBytesFlag));
}

}  // namespace

void check_limits(const Case& test, const Limits& limits) {
  for (const Case& earlier : test.history) check_limits(earlier, limits);
  const Call call = test.call();
  if (test.infer_only || !std::ranges::all_of(call.inputs, is_known)) return;
  std::vector<TensorSpec> tensors;
  double work = 0;
  try {
    tensors = naive::infer(call);
    work = naive::work(call, tensors);
  } catch (const InvalidCall&) {
    // Only the inputs of an invalid call are made.
  } catch (const Unsupported& error) {
    throw BadInput(error.what());
  }
  for (size_t i = 0; test.out && i < std::min(tensors.size(), test.out->size()); ++i) {
    if (test.out->at(i).size() == tensors[i].shape->size()) tensors[i].strides = test.out->at(i);
  }
  tensors.insert(tensors.end(), call.inputs.begin(), call.inputs.end());

  double elements = 0;
  double bytes = 0;
  for (const TensorSpec& spec : tensors) {
    elements += static_cast<double>(checked_element_count(*spec.shape).value_or(INT64_MAX));
    bytes += static_cast<double>(checked_span(*spec.shape, strides_of(spec)).value_or(INT64_MAX)) *
             size_of(spec.dtype);
  }
  refuse_past("elements", elements, limits.elements, kElementsFlag);
  refuse_past("bytes of buffers", bytes, limits.buffer_bytes, kBufferBytesFlag);
  refuse_past("multiplications", work, limits.work, kWorkFlag);
}

std::string read_text_file(const std::filesystem::path& path, const Limits& limits) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::strerror(errno));
  std::string text;
  if (std::filesystem::is_regular_file(path)) {
    check_file_size(std::filesystem::file_size(path), limits);
    text.reserve(std::filesystem::file_size(path));
  }
  for (std::array<char, 1 << 16> block; file.read(block.data(), block.size()).gcount() > 0;) {
    check_file_size(text.size() + file.gcount(), limits);
    text.append(block.data(), file.gcount());
    if (text.substr(0, 4).find('\0') != std::string::npos)
      throw BadInput("the file is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  if (file.bad()) throw BadInput(std::strerror(errno));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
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
