#include "reports/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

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

template <class T>
void put_if(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

void put_if(Json& json, const char* key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

Json mismatch_json(const Mismatch& mismatch) {
  Json json{{"output", mismatch.output},
            {"index", mismatch.index},
            {"expected", mismatch.expected},
            {"actual", mismatch.actual}};
  if (mismatch.error && std::isfinite(*mismatch.error)) json["error"] = *mismatch.error;
  put_if(json, "bound", mismatch.bound);
  json["wrong_elements"] = mismatch.wrong_elements;
  json["elements"] = mismatch.elements;
  return json;
}

Json finding_json(const Finding& finding) {
  Json json{{"format", kReportFormat},       {"id", finding.id},
            {"kind", name_of(finding.kind)}, {"op", finding.op},
            {"target", finding.target},      {"against_oracle", finding.against_oracle},
            {"count", finding.count},        {"call", finding.case_line},
            {"message", finding.message},    {"in_inference", finding.in_inference},
            {"needs", finding.needs}};
  put_if(json, "variant", finding.variant);
  if (finding.mismatch) json["mismatch"] = mismatch_json(*finding.mismatch);
  json["oracles"] = finding.oracles;
  put_if(json, "stands_alone", finding.stands_alone);
  json["replay"] = finding.replay;
  put_if(json, "regenerate", finding.regenerate);
  put_if(json, "source", finding.source);
  put_if(json, "seed", finding.seed);
  put_if(json, "index", finding.index);
  json["case"] = Json::parse(finding.case_json);
  json["original_case"] = Json::parse(finding.original_case_json);
  return json;
}

Json tally_json(const Tally& tally) {
  return {{"passed", tally.passed}, {"failed", tally.failed}, {"unsupported", tally.unsupported}};
}

Json participant_json(const Participant& participant) {
  Json json{{"name", participant.name},
            {"version", participant.version},
            {"role", participant.is_oracle ? "oracle" : "target"},
            {"variants", participant.variants},
            {"precision", participant.precision}};
  json.update(tally_json(participant.tally));
  json["unsupported_reasons"] = participant.unsupported_reasons;
  for (const auto& [op, cells] : participant.matrix) {
    for (const auto& [column, tally] : cells) json["matrix"][op][column] = tally_json(tally);
  }
  return json;
}

Json benchmark_json(const Benchmark& benchmark) {
  return {{"name", benchmark.name},
          {"op", benchmark.op},
          {"seconds", benchmark.seconds},
          {"variants", benchmark.variants}};
}

template <class T>
Json list_json(const std::vector<T>& items, Json (*to_json)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(to_json(item));
  return list;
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

std::string finding_text(const Finding& finding) { return readable_text(finding_json(finding)); }

std::string report_text(const Report& report) {
  Json summary{{"cases", report.summary.cases()}};
  summary.update(tally_json(report.summary));
  summary["weak"] = report.summary.weak;
  summary["seconds"] = std::round(report.summary.seconds * 1000) / 1000;

  Json json{{"format", kReportFormat},
            {"summary", summary},
            {"complete", report.complete},
            {"command", report.command},
            {"versions", {{"opjury", report.version}, {"compiler", report.compiler}}},
            {"hardware",
             {{"cpu", report.hardware.cpu},
              {"cores", report.hardware.cores},
              {"system", report.hardware.system}}}};
  if (const std::optional<GeneratorRun>& generator = report.generator) {
    json["generator"] = {{"version", generator->version},
                         {"seed", generator->seed},
                         {"ops", generator->ops},
                         {"dtypes", generator->dtypes},
                         {"ranks", generator->ranks},
                         {"layouts", generator->layouts},
                         {"invalid_calls", generator->invalid_calls},
                         {"shape_only_calls", generator->shape_only_calls},
                         {"unknown_sizes", generator->unknown_sizes},
                         {"out_buffers", generator->out_buffers}};
  }
  put_if(json, "suite_version", report.suite_version);
  put_if(json, "benchmark_threads", report.benchmark_threads);
  json["errors"] = report.errors;
  json["findings"] = list_json(report.findings, finding_json);
  json["targets"] = list_json(report.participants, participant_json);
  if (report.benchmark_threads) json["benchmarks"] = list_json(report.benchmarks, benchmark_json);
  return readable_text(json);
}

}  // namespace opjury::reports
