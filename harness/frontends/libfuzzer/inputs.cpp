#include "harness/frontends/libfuzzer/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "harness/frontends/libfuzzer/byte_choices.h"
#include "harness/problem/limits.h"
#include "harness/problem/problem.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

constexpr std::string_view kBytesMark = "libFuzzer:";
// A longer run is mostly rejected draws. Its end is drawn anew in each mutation.
constexpr size_t kMostBytesKept = 512;
// Under the sanitizers, a larger case would pass for a hang.
constexpr Limits kFuzzingLimits{.elements = 1 << 22, .work = 1 << 24};

}  // namespace

std::optional<std::string> draw_input(const Generator& generator, std::vector<uint8_t> bytes,
                                      uint32_t seed) {
  ByteChoices choices(std::move(bytes), seed);
  Case test = generator.draw(choices);
  try {
    check_limits(test, kFuzzingLimits);
  } catch (const BadInput&) {
    return std::nullopt;
  }
  // A saved case that is invalid must say so.
  if (const Validity validity = Problem(test).validity; validity != Validity::valid)
    test.expect = Expectation{validity};
  test.source = kBytesMark;
  for (uint8_t byte : choices.used().first(std::min(choices.used().size(), kMostBytesKept)))
    test.source += fmt::format("{:02x}", byte);
  return case_text(test) + "\n";
}

std::vector<uint8_t> bytes_behind(std::string_view input) {
  std::vector<uint8_t> bytes;
  const size_t mark = input.find(kBytesMark);
  if (mark == std::string_view::npos) return bytes;
  for (input.remove_prefix(mark + kBytesMark.size()); input.size() >= 2; input.remove_prefix(2)) {
    uint8_t byte = 0;
    const char* end = input.data() + 2;
    if (std::from_chars(input.data(), end, byte, 16).ptr != end) break;
    bytes.push_back(byte);
  }
  return bytes;
}

Case case_in(std::string_view input) {
  Case test = parse_case(input);
  check_limits(test, kFuzzingLimits);
  return test;
}

}  // namespace opjury::harness
