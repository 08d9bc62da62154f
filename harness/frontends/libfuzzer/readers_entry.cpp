// The libFuzzer entry for the readers of users' files. Each gets every input, and may refuse it
// with BadInput. What it accepts must survive being written and read again.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "harness/sources/files/case_files.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/import/import.h"
#include "harness/support/posix.h"
#include "reports/read.h"
#include "reports/render/render.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

// The readers of reports take only paths.
template <class Document>
Document load_text(Document (*load)(const std::filesystem::path&), std::string_view text) {
  const FileDescriptor file = FileDescriptor::in_memory("input");
  check_system_call(write(file.get(), text.data(), text.size()) == std::ssize(text),
                    "write the input");
  return load(fmt::format("/proc/self/fd/{}", file.get()));
}

void require_same(const std::string& written, const std::string& rewritten) {
  if (written == rewritten) return;
  fmt::print(stderr, "opjury: this changed on being read back:\n{}\n{}\n", written, rewritten);
  std::abort();
}

void read_as_cases(std::string_view text) {
  for (const char* name : {"input.json", "input.jsonl"}) {
    for (const SavedCase& saved : parse_cases(text, name).cases) {
      case_line(saved.test);
      const std::string written = case_text(saved.test);
      require_same(written, case_text(parse_case(written)));
    }
  }
}

// `load` is one of reports/read.h's, and `save` its counterpart.
template <class Document>
std::optional<Document> read_as(std::string_view text,
                                Document (*load)(const std::filesystem::path&),
                                std::string (*save)(const Document&)) {
  std::optional<Document> document;
  try {
    document = load_text(load, text);
  } catch (const BadInput&) {
    return std::nullopt;
  }
  const std::string written = save(*document);
  require_same(written, save(load_text(load, written)));
  return document;
}

void read_as_report(std::string_view text) {
  read_as(text, reports::load_known_findings, reports::known_findings_text);
  const auto report = read_as(text, reports::load_report, reports::report_text);
  if (!report) return;
  for (const auto render : {reports::closing_summary, reports::matrix_table, reports::junit_text,
                            reports::markdown_text, reports::html_text}) {
    render(*report);
  }
}

void read_as_import(std::string_view text) {
  // A batch file can name others. The fuzzer's get no path to follow, and no byte of one.
  CaseCollector collector({.file_bytes = 0}, [](const std::string& line) { parse_case(line); });
  if (is_verbose_log(text)) {
    import_verbose_log("input.log", text, {}, collector);
  } else if (text.find('/') == std::string_view::npos) {
    try {
      import_batch("input", text, {}, collector);
    } catch (const std::length_error&) {
      // It stands for too many problems.
    }
  }
  collector.messages();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // No reader of JSON gets far without a brace, and no importer with one at the start.
  if (text.find('{') != std::string_view::npos) {
    read_as_cases(text);
    read_as_report(text);
  }
  if (!text.starts_with('{')) read_as_import(text);
  return 0;
}

}  // namespace opjury::harness
