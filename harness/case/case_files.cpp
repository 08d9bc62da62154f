#include "harness/case/case_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/case/case_json.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

namespace fs = std::filesystem;

std::ifstream open_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::strerror(errno));
  return file;
}

template <class Source>
Json parse_json(Source&& source) {
  try {
    return Json::parse(std::forward<Source>(source));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] ..."
    throw BadInput(std::string(message.substr(message.find(' ') + 1)));
  } catch (const std::ios_base::failure& error) {
    throw BadInput(error.code().message());
  }
}

void check_report_format(const Field& root) {
  if (const auto format = root.find("format");
      format && format->integer(1) > reports::kReportFormat) {
    format->fail(fmt::format("version {} needs a newer opjury", format->integer()));
  }
}

reports::Finding read_finding(const Field& entry) {
  const auto text = [&](std::string_view name) {
    return entry.find(name) ? entry.at(name).text() : "";
  };
  const auto flag = [&](std::string_view name) {
    return entry.find(name) && entry.at(name).flag();
  };
  reports::Finding finding{.id = text("id"),
                           .op = text("op"),
                           .target = text("target"),
                           .variant = text("variant"),
                           .against_oracle = flag("against_oracle"),
                           .message = text("message"),
                           .in_inference = flag("in_inference")};
  if (const auto kind = entry.find("kind"))
    finding.kind = static_cast<reports::Kind>(kind->choice(reports::kKindNames));
  return finding;
}

class Loader {
 public:
  explicit Loader(const Limits& limits) : limits_(limits) {}

  void load_path(const fs::path& path) {
    attempt(path.string(), [&] { fs::is_directory(path) ? load_folder(path) : load_file(path); });
  }
  SavedCases take() { return std::move(saved_); }

 private:
  template <class Action>
  void attempt(const std::string& place, Action&& action) {
    try {
      action();
    } catch (const BadInput& error) {
      saved_.errors.push_back(fmt::format("{}: {}", place, error.what()));
    } catch (const fs::filesystem_error& error) {
      saved_.errors.push_back(fmt::format("{}: {}", place, error.code().message()));
    }
  }

  void load_folder(const fs::path& folder) {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::string extension = lowercase(entry.path().extension().string());
      // Editors and macOS leave hidden files beside the real ones.
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      if ((extension == ".json" || extension == ".jsonl") && !is_hidden && !entry.is_directory()) {
        files.insert(entry.path());
      }
    }
    if (files.empty()) throw BadInput("the folder has no .json or .jsonl file");
    for (const fs::path& file : files) load_path(file);
  }

  void load_file(const fs::path& path) {
    std::ifstream file = open_file(path);
    if (lowercase(path.extension().string()) != ".jsonl") {
      return load_document(parse_json(file), path.string());
    }
    std::string line;
    for (int64_t number = 1; std::getline(file, line); ++number) {
      if (line.find_first_not_of(" \t\r\xEF\xBB\xBF") == std::string::npos) continue;
      const std::string place = fmt::format("{}:{}", path.string(), number);
      attempt(place, [&] { load_document(parse_json(line), place); });
    }
  }

  void load_document(const Json& json, const std::string& place) {
    const Field root(json);
    if (json.is_array()) return load_list(root, place);
    if (const auto findings = root.find("findings")) {
      check_report_format(root);
      return load_list(*findings, place);
    }
    load_entry(root, place);
  }

  void load_list(const Field& list, const std::string& place) {
    int64_t number = 0;
    for (const Field& item : list.items()) {
      const std::string item_place = fmt::format("{}, entry {}", place, ++number);
      attempt(place, [&] { load_entry(item, item_place); });
    }
  }

  void load_entry(const Field& entry, const std::string& place) {
    const std::optional<Field> shrunk = entry.find("case");
    if (!shrunk) return saved_.cases.push_back({read_within_limits(entry), place});
    check_report_format(entry);
    SavedCase finding{read_within_limits(*shrunk), place, read_finding(entry)};
    // A run's folder holds each finding twice: as a file, and in the report.
    if (seen_findings_.insert(case_text(finding.test)).second)
      saved_.cases.push_back(std::move(finding));
  }

  Case read_within_limits(const Field& field) const {
    Case test = read_case(field);
    check_limits(test, limits_);
    return test;
  }

  Limits limits_;
  SavedCases saved_;
  std::set<std::string> seen_findings_;
};

std::vector<std::string> read_texts(const Field& list) {
  std::vector<std::string> texts;
  for (const Field& item : list.items()) texts.push_back(item.text());
  return texts;
}

}  // namespace

SavedCases load_cases(std::span<const std::string> paths, const Limits& limits) {
  Loader loader(limits);
  for (const std::string& path : paths) loader.load_path(path);
  return loader.take();
}

reports::GeneratorRun load_generator_run(const fs::path& report) {
  try {
    const Json json = parse_json(open_file(report));
    const Field root(json);
    check_report_format(root);
    const std::optional<Field> run = root.find("generator");
    if (!run) root.fail("not the report of a fuzz run: it has no 'generator'");
    return {static_cast<int>(run->at("version").integer(1, INT32_MAX)),
            run->at("seed").seed(),
            read_texts(run->at("ops")),
            read_texts(run->at("dtypes")),
            run->at("ranks").integers(0),
            read_texts(run->at("layouts")),
            run->at("invalid_calls").flag(),
            run->at("shape_only_calls").flag(),
            run->at("unknown_sizes").flag(),
            run->at("out_buffers").flag()};
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", report.string(), error.what()));
  }
}

}  // namespace opjury::harness
