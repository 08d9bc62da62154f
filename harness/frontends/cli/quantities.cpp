#include "harness/frontends/cli/quantities.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <map>

#include "harness/case/case.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

[[noreturn]] void refuse_value(const std::string& option, const std::string& text,
                               std::string_view wanted) {
  throw BadInput(fmt::format("{}: expected {}, got '{}'", option, wanted, text));
}

// The sum of numbers that are each followed by a unit; NaN for any other text.
double sum_of_quantities(const std::string& text, const std::map<std::string, double>& units) {
  const std::string lower = lowercase(text);
  double total = 0;
  for (size_t position = 0; position < lower.size();) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(&lower[position], lower.data() + lower.size(), number);
    const size_t unit_start = end - lower.data();
    position = std::min(lower.find_first_of("0123456789", unit_start), lower.size());
    std::string unit = lower.substr(unit_start, position - unit_start);
    std::erase(unit, ' ');
    if (error != std::errc() || !units.contains(unit)) return NAN;
    total += number * units.at(unit);
  }
  return total;
}

}  // namespace

double parse_seconds(const std::string& option, const std::string& text) {
  const double seconds = sum_of_quantities(text, {{"", 1},
                                                  {"ms", 1e-3},
                                                  {"s", 1},
                                                  {"sec", 1},
                                                  {"m", 60},
                                                  {"min", 60},
                                                  {"h", 3600},
                                                  {"d", 86400}});
  if (!(seconds > 0 && seconds < 1e9))
    refuse_value(option, text, "a time such as 90s, 500ms, 10m or 2h");
  return seconds;
}

int64_t parse_bytes(const std::string& option, const std::string& text) {
  const double bytes = sum_of_quantities(text, {{"", 1},
                                                {"m", 0x1p20},
                                                {"mb", 0x1p20},
                                                {"mib", 0x1p20},
                                                {"g", 0x1p30},
                                                {"gb", 0x1p30},
                                                {"gib", 0x1p30}});
  if (!(bytes >= 0x1p20 && bytes < 0x1p62)) refuse_value(option, text, "a size such as 512M or 4G");
  return std::llround(bytes);
}

uint64_t parse_count(const std::string& option, const std::string& text, uint64_t least,
                     uint64_t most) {
  std::string digits = text;
  std::erase(digits, '_');
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    const double number = sum_of_quantities(digits, {{"", 1}});
    const bool is_whole = number >= 1 && number <= 0x1p53 && std::trunc(number) == number;
    if (!is_whole) refuse_value(option, text, "a whole number");
    count = static_cast<uint64_t>(number);
  }
  if (count < least) refuse_value(option, text, fmt::format("at least {}", least));
  if (count > most) refuse_value(option, text, fmt::format("at most {}", most));
  return count;
}

double parse_share(const std::string& option, const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const char* end = text.data() + text.size() - (is_percent ? 1 : 0);
  double number = -1;
  const bool is_number = std::from_chars(text.data(), end, number).ptr == end;
  const double share = is_percent ? number / 100 : number;
  if (is_number && share >= 0 && share <= 1) return share;
  throw BadInput(fmt::format("{}: expected a share from 0 to 1, such as 0.9 or 90%, but got '{}'",
                             option, text));
}

reports::Shard parse_shard(const std::string& option, const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) refuse_value(option, text, "I/N, such as 2/8");
  const uint64_t shards = parse_count(option, text.substr(slash + 1), 1, INT32_MAX);
  const uint64_t shard = parse_count(option, text.substr(0, slash), 1, shards);
  return {static_cast<int64_t>(shard), static_cast<int64_t>(shards)};
}

}  // namespace opjury::harness
