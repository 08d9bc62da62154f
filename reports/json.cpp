#include "reports/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "reports/fields.h"
#include "reports/unjudged.h"

namespace opjury::reports {
namespace {

void append_readable(const Json& json, size_t depth, std::string& text) {
  constexpr size_t kLineWidth = 88;
  const std::string line = compact_text(json);
  const bool is_plain_list = json.is_array() && std::ranges::none_of(json, &Json::is_object);
  if (json.is_primitive() || is_plain_list || line.size() + 2 * depth <= kLineWidth) {
    text += line;
    return;
  }
  char separator = json.is_array() ? '[' : '{';
  for (const auto& entry : json.items()) {
    text.append({std::exchange(separator, ','), '\n'}).append(2 * depth + 2, ' ');
    if (json.is_object()) text.append(compact_text(entry.key())).append(": ");
    append_readable(entry.value(), depth + 1, text);
  }
  text.append("\n").append(2 * depth, ' ').append(json.is_array() ? "]" : "}");
}

// To a thousandth, or below 1 to three significant digits.
double few_digits(double number) {
  return std::strtod(
      (number < 1 ? fmt::format("{:.3g}", number) : fmt::format("{:.3f}", number)).c_str(),
      nullptr);
}

class FieldWriter {
 public:
  void required(const char* key, auto& value) { object_[key] = write(value); }
  void always(const char* key, auto& value) { required(key, value); }
  void if_set(const char* key, auto& value) { put_unless_blank(key, write(value)); }
  template <class T>
  void if_set(const char* key, std::optional<T>& value) {
    // JSON has no NaN or infinity.
    if constexpr (std::is_floating_point_v<T>) {
      if (value && !std::isfinite(*value)) return;
    }
    if (value) required(key, *value);
  }
  void rounded(const char* key, auto& value) {
    Json numbers = write(value);
    // A single number counts as a list of itself.
    for (Json& number : numbers) number = few_digits(number.get<double>());
    put_unless_blank(key, std::move(numbers));
  }
  void derived(const char* key, int64_t value) { object_[key] = value; }
  void choice(const char* key, auto value, std::span<const std::string_view> names) {
    object_[key] = names[static_cast<size_t>(value)];
  }
  void embedded(const char* key, const std::string& text) {
    if (!text.empty()) object_[key] = Json::parse(text);
  }
  void group(const char* key, const auto& list_members) {
    FieldWriter members;
    list_members(members);
    object_[key] = std::move(members.object_);
  }

  template <class T>
  static Json write(std::vector<T>& items) {
    Json list = Json::array();
    for (T& item : items) list.push_back(write(item));
    return list;
  }
  template <class T>
  static Json write(std::map<std::string, T>& entries) {
    Json object = Json::object();
    for (auto& [key, entry] : entries) object[key] = write(entry);
    return object;
  }
  template <class T>
  static Json write(T& value) {
    if constexpr (std::is_aggregate_v<T>) {
      FieldWriter writer;
      list_fields(writer, value);
      return std::move(writer.object_);
    } else {
      return value;
    }
  }

 private:
  void put_unless_blank(const char* key, Json value) {
    // A value of the same type that is made from nothing is empty, false or zero.
    if (value != Json(value.type())) object_[key] = std::move(value);
  }

  Json object_ = Json::object();
};

// By value, since the lists of fields serve the reader too, and so take nothing const.
template <class T>
std::string document_text(T value) {
  return readable_text(FieldWriter::write(value));
}

}  // namespace

std::string compact_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string readable_text(const Json& json) {
  std::string text;
  append_readable(json, 0, text);
  return text + "\n";
}

std::string reformatted(const std::string& json_text) {
  return readable_text(Json::parse(json_text));
}

std::string finding_text(const Finding& finding) { return document_text(finding); }

std::string known_findings_text(const KnownFindings& known) { return document_text(known); }

std::string report_text(const Report& report) {
  Report rounded = report;
  rounded.summary.seconds = few_digits(report.summary.seconds);
  Json json = FieldWriter::write(rounded);
  std::vector<std::string> gaps = unjudged_errors(report);
  for (std::string& notice : unjudged_notices(report)) gaps.push_back(std::move(notice));
  if (!gaps.empty() && report.summary.cases() > 0) {
    Json first{{"format", kReportFormat}, {"not_judged", gaps}};
    first.update(json);
    json = std::move(first);
  }
  if (report.benchmark_threads && report.benchmarks.empty()) json["benchmarks"] = Json::array();
  if (report.comparison) {
    Json& comparison = json["comparison"];
    for (const char* key : {"new", "unchanged"}) comparison[key] = Json::array();
    for (const Finding& finding : report.findings)
      comparison[finding.in_baseline ? "unchanged" : "new"].push_back(finding.id);
  }
  return readable_text(json);
}

}  // namespace opjury::reports
