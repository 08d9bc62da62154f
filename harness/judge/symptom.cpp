#include "harness/judge/symptom.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "ops/text.h"

namespace opjury::harness {
namespace {

// By the largest error, as a share of the output's scale.
constexpr std::array<std::pair<std::string_view, double>, 4> kErrorSizes = {
    {{"slight errors", 0x1p-7},
     {"moderate errors", 0x1p-2},
     {"gross errors", 16},
     {"huge errors", HUGE_VAL}}};

std::optional<ptrdiff_t> error_size(const std::string& symptom) {
  const auto found =
      std::ranges::find(kErrorSizes, symptom, [](const auto& size) { return size.first; });
  return found == kErrorSizes.end() ? std::nullopt : std::optional(found - kErrorSizes.begin());
}

struct Refusal {
  std::string place;  // a traceback's last frame
  // The first of what was raised there, without the sizes, which differ from call to call.
  std::vector<std::string> words;
};

Refusal refusal_in(const std::string& message) {
  constexpr size_t kMostWords = 10;
  Refusal refusal;
  size_t start = 0;
  if (const size_t frame = message.rfind("\n  File \""); frame != std::string::npos) {
    start = frame + 1;
    const std::string line = message.substr(start, message.find('\n', start) - start);
    refusal.place = line.substr(line.find_last_of("/\"", line.rfind('"') - 1) + 1);
    std::erase(refusal.place, '"');
    while (start > 0 && message[start] == ' ') start = message.find('\n', start) + 1;
  }
  std::string cause = message.substr(start, message.find('\n', start) - start);
  std::ranges::replace_if(
      cause, [](unsigned char letter) { return std::isalpha(letter) == 0 && letter != '_'; }, ' ');
  std::istringstream words(cause);
  for (std::string word; refusal.words.size() < kMostWords && words >> word;) {
    // What is left of "f32" or "3x3".
    if (word.size() > 2) refusal.words.push_back(word);
  }
  return refusal;
}

// "ValueError: kernel too long"
std::string refusal_symptom(const Reply& reply) {
  const std::vector<std::string> words = refusal_in(reply.message).words;
  const std::string type = reply.exception.empty() ? "refused" : reply.exception;
  // The first word is the type, or "rejected".
  const std::span<const std::string> said =
      std::span(words).subspan(std::min<size_t>(words.size(), 1));
  return type + ": " + join(said, " ");
}

}  // namespace

std::string symptom_of(const Reply& reply) {
  if (reply.status == Status::rejected) return refusal_symptom(reply);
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
  if (std::ranges::none_of(wrong_entries,
                           [&](int64_t entry) { return std::isfinite(at(expected, entry)); }))
    return "a lost NaN or infinity";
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
  for (const auto& [name, share] : kErrorSizes) {
    if (are_within(share)) return std::string(name);
  }
  // Some of them are NaN, and some are not.
  return std::string(kErrorSizes[2].first);
}

std::string site_of(const Reply& reply) {
  // Any slip can end in memcpy or free.
  if (reply.status != Status::rejected) return reply.site.starts_with("libc.") ? "" : reply.site;
  // A bare status code tells no two places apart.
  constexpr size_t kFewestWords = 6;
  const Refusal refusal = refusal_in(reply.message);
  if (refusal.words.size() < kFewestWords) return "";
  return (refusal.place.empty() ? "" : refusal.place + ": ") + join(refusal.words, " ");
}

bool is_size_of_errors(const std::string& symptom) { return error_size(symptom).has_value(); }

bool is_among(std::span<const std::string> symptoms, const std::string& symptom) {
  if (symptom.empty() || symptoms.empty()) return true;
  const std::optional<ptrdiff_t> size = error_size(symptom);
  return std::ranges::any_of(symptoms, [&](const std::string& seen) {
    // One fault's errors vary with the data, by about one step.
    const std::optional<ptrdiff_t> seen_size = error_size(seen);
    // An earlier release kept only the type of an exception.
    return seen == symptom || symptom.starts_with(seen + ": ") ||
           (size && seen_size && *size <= *seen_size + 1);
  });
}

}  // namespace opjury::harness
