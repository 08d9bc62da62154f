#include "harness/sources/files/case_files.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "harness/operators/calls.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/files/records.h"
#include "ops/text.h"
#include "reports/read.h"

namespace opjury::harness {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostErrorsInAFile = 1000;

bool is_other_format(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] != '{' && text[first] != '[' &&
         lowercase(text).find("\"op\"") == std::string::npos;
}

// For an invalid call that expects no error: the attribute that its rule speaks of, or the case.
std::optional<reports::Route> route_to_slip(const Case& test, const Field& field) {
  if (test.expect && test.expect->validity != Validity::valid) return std::nullopt;
  try {
    outputs_of(test.call());
    return std::nullopt;
  } catch (const InvalidCall& error) {
    const std::optional<Field> attrs = field.find("attrs");
    if (!attrs) return field.route();
    for (const auto& [name, value] : attrs->members()) {
      const bool is_unknown =
          std::string_view(error.what()).find("attribute '" + name + "'") != std::string_view::npos;
      if (is_unknown || error.rule().find(name) != std::string_view::npos) return value.route();
    }
    return field.route();
  }
}

class Loader {
 public:
  explicit Loader(const Limits& limits) : limits_(limits) {}

  void load_path(const fs::path& path) {
    try {
      fs::is_directory(path) ? load_folder(path) : load_text(read_text_file(path, limits_), path);
    } catch (const BadInput& error) {
      saved_.errors.push_back(fmt::format("{}: {}", path.string(), error.what()));
    } catch (const fs::filesystem_error& error) {
      saved_.errors.push_back(fmt::format("{}: {}", path.string(), error.code().message()));
    }
  }

  void load_text(std::string_view text, const std::string& name) {
    name_ = name;
    failures_ = 0;
    if (is_other_format(text))
      return fail(1,
                  "this is not JSON; `opjury import` makes cases of models, batch files and logs");
    for_each_record(text, {[&](const Record& record) { load_record(record); },
                           [&](int64_t line, std::string_view cause) { fail(line, cause); }});
    if (failures_ > kMostErrorsInAFile) {
      saved_.errors.push_back(
          fmt::format("{}: and {} more errors", name, failures_ - kMostErrorsInAFile));
    }
  }

  SavedCases take() { return std::move(saved_); }

 private:
  void load_folder(const fs::path& folder) {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::string name = lowercase(entry.path().filename().string());
      const bool has_cases =
          name.ends_with(".json") || name.ends_with(".jsonl") || is_libfuzzer_file(name);
      // Editors and macOS leave hidden files beside the real ones.
      if (has_cases && !name.starts_with('.') && !entry.is_directory()) files.insert(entry.path());
    }
    if (files.empty()) throw BadInput("the folder has no .json or .jsonl file");
    for (const fs::path& file : files) load_path(file);
  }

  void fail(int64_t line, std::string_view cause) {
    if (++failures_ <= kMostErrorsInAFile)
      saved_.errors.push_back(fmt::format("{}:{}: {}", name_, line, cause));
  }

  template <class Action>
  void attempt(const Record& record, Action&& action) {
    try {
      action();
    } catch (const reports::BadField& error) {
      const std::string entry = record.entry > 0 ? fmt::format("entry {}: ", record.entry) : "";
      // Finding a line takes a pass over the record.
      fail(failures_ < kMostErrorsInAFile ? record.line_of(error.route) : 0, entry + error.what());
    }
  }

  // A case or a finding, or else a report or a file of known findings, which both list findings.
  void load_record(const Record& record) {
    const Field root(record.json);
    attempt(record, [&] {
      const std::optional<Field> findings = root.find("findings");
      if (!findings) return load_entry(record, root, record.entry);
      reports::check_format(root);
      int64_t number = 0;
      for (const Field& item : findings->items())
        attempt(record, [&] { load_entry(record, item, ++number); });
    });
  }

  void load_entry(const Record& record, const Field& entry, int64_t number) {
    const std::optional<Field> shrunk = entry.find("case");
    if (shrunk) reports::check_format(entry);
    const Field& field = shrunk ? *shrunk : entry;
    SavedCase saved{read_case(field), name_};
    try {
      check_limits(saved.test, limits_);
    } catch (const BadInput& error) {
      field.fail(error.what());
    }
    // A slip is refused later, by its place alone.
    const bool has_one_line = !record.is_alone && record.text.find('\n') == std::string_view::npos;
    const auto slip = has_one_line || shrunk ? std::nullopt : route_to_slip(saved.test, field);
    if (slip || !record.is_alone)
      saved.place += fmt::format(":{}", slip ? record.line_of(*slip) : record.line);
    if (number > 0) saved.place += fmt::format(", entry {}", number);
    if (shrunk && entry.find("id") && entry.find("kind") && entry.find("op") &&
        entry.find("target"))
      saved.finding = reports::read_finding(entry);
    // A run's folder holds each finding twice: as a file, and in the report.
    if (!shrunk || seen_findings_.insert(case_text(saved.test)).second)
      saved_.cases.push_back(std::move(saved));
    if (const std::optional<Field> forms = shrunk ? entry.find("other_forms") : std::nullopt) {
      for (const Field& form : forms->items()) load_entry(record, form, number);
    }
  }

  Limits limits_;
  SavedCases saved_;
  std::set<std::string> seen_findings_;
  // Of the file in hand.
  std::string name_;
  int64_t failures_ = 0;
};

}  // namespace

SavedCases load_cases(std::span<const std::string> paths, const Limits& limits) {
  Loader loader(limits);
  for (const std::string& path : paths) loader.load_path(path);
  return loader.take();
}

SavedCases parse_cases(std::string_view text, const std::string& name, const Limits& limits) {
  Loader loader(limits);
  loader.load_text(text, name);
  return loader.take();
}

}  // namespace opjury::harness
