#include "harness/judge/symptom.h"

#include <algorithm>
#include <array>
#include <cmath>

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
  constexpr int kFewestWords = 6;
  const std::string& message = reply.message;
  // A traceback's last frame, and the first line of what was raised there.
  const size_t frame = message.rfind("\n  File \"");
  std::string site;
  std::string cause = message;
  if (frame != std::string::npos) {
    const std::string line = message.substr(frame + 1, message.find('\n', frame + 1) - frame - 1);
    site = line.substr(line.find_last_of("/\"", line.rfind('"') - 1) + 1) + ": ";
    std::erase(site, '"');
    size_t start = frame + 1;
    while (start > 0 && message[start] == ' ') start = message.find('\n', start) + 1;
    cause = message.substr(start);
  }
  cause.resize(std::min(cause.size(), cause.find('\n')));
  // Sizes differ from call to call. A bare status code tells no two refusals apart.
  std::string words;
  for (const unsigned char letter : cause) {
    if (std::isalpha(letter) != 0 || letter == '_') {
      words += static_cast<char>(letter);
    } else if (!words.empty() && words.back() != ' ') {
      words += ' ';
    }
  }
  if (words.ends_with(' ')) words.pop_back();
  return std::ranges::count(words, ' ') + 1 < kFewestWords ? "" : site + words.substr(0, 200);
}

bool is_size_of_errors(const std::string& symptom) { return error_size(symptom).has_value(); }

bool is_among(std::span<const std::string> symptoms, const std::string& symptom) {
  if (symptom.empty() || symptoms.empty()) return true;
  const std::optional<ptrdiff_t> size = error_size(symptom);
  return std::ranges::any_of(symptoms, [&](const std::string& seen) {
    // One fault's errors vary with the data, by about one step.
    const std::optional<ptrdiff_t> seen_size = error_size(seen);
    return seen == symptom || (size && seen_size && *size <= *seen_size + 1);
  });
}

}  // namespace opjury::harness
