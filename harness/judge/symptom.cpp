#include "harness/judge/symptom.h"

#include <algorithm>
#include <cmath>

namespace opjury::harness {
namespace {

// One fault's errors vary with the data, so the middle class lies between the other two, and tells
// neither from the other.
constexpr const char* kSlight = "slight errors";
constexpr const char* kModerate = "moderate errors";
constexpr const char* kGross = "gross errors";
constexpr double kMostSlight = 0x1p-7;
constexpr double kLeastGross = 0x1p-2;

}  // namespace

std::string symptom_of(const Reply& reply) {
  if (reply.status == Status::rejected) return reply.exception;
  if (reply.status == Status::out_of_memory) return "a lack of memory";
  if (reply.status != Status::crashed) return "";
  std::string line = reply.message.substr(0, reply.message.find('\n'));
  if (line.starts_with("it died of signal 11 ") || line.starts_with("it died of signal 7 "))
    return kStrayAccess;
  return line.starts_with("it died of") || line.starts_with("it exited") ? line : "an exception";
}

std::string symptom_of(const ReferenceOutput& reference, const Values& expected,
                       const Values& actual, std::span<const int64_t> wrong_entries) {
  const auto at = [](const Values& values, int64_t entry) {
    return is_integer(values.dtype) ? values.number(entry) : values.reals[entry];
  };
  const auto are_all = [&](bool (*holds)(double)) {
    return std::ranges::all_of(wrong_entries,
                               [&](int64_t entry) { return holds(at(actual, entry)); });
  };
  if (are_all([](double value) { return value == 0; })) return "zeros";
  if (are_all([](double value) { return !std::isfinite(value); })) return "NaN or infinities";
  double scale = 0;
  for (int64_t entry = 0; entry < expected.size() * expected.parts(); ++entry) {
    if (std::isfinite(at(expected, entry)))
      scale = std::max({scale, std::abs(at(expected, entry)), reference.bound(entry).magnitude});
  }
  const auto are_within = [&](double share) {
    return std::ranges::all_of(wrong_entries, [&](int64_t entry) {
      return std::abs(at(actual, entry) - at(expected, entry)) <= share * scale;
    });
  };
  return are_within(kMostSlight) ? kSlight : are_within(kLeastGross) ? kModerate : kGross;
}

bool is_size_of_errors(const std::string& symptom) {
  return symptom == kSlight || symptom == kModerate || symptom == kGross;
}

bool is_among(std::span<const std::string> symptoms, const std::string& symptom) {
  if (symptom.empty() || symptom == kSlight || symptom == kModerate || symptoms.empty())
    return true;
  return std::ranges::any_of(symptoms, [&](const std::string& seen) {
    return seen == symptom || (symptom == kGross && seen != kSlight);
  });
}

}  // namespace opjury::harness
