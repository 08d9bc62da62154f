#include "harness/sources/files/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/json_file.h"

namespace opjury::harness {
namespace {

// With the bytes of a byte-order mark, which each of several joined files may bring.
constexpr std::string_view kRecordGaps = " \t\r\n\xEF\xBB\xBF";

int64_t line_breaks(std::string_view text) { return std::ranges::count(text, '\n'); }

// Where the first line after a broken record begins. The record's own lines are indented further
// than its first, or go on with a key or a closing bracket.
size_t end_of_broken(std::string_view text, size_t start) {
  const size_t line_start = text.rfind('\n', start) + 1;
  const size_t indent = text.find_first_not_of(kRecordGaps, line_start) - line_start;
  for (size_t end = text.find('\n', start); end != std::string_view::npos;) {
    const size_t begin = end + 1;
    end = text.find('\n', begin);
    const std::string_view line = text.substr(begin, end - begin);
    const size_t first = line.find_first_not_of(kRecordGaps);
    if (first == std::string_view::npos) continue;
    const bool goes_on = first > indent || std::string_view("\"]}").find(line[first]) != line.npos;
    const bool is_case = line[first] == '{' && line.find("\"op\"") != std::string_view::npos;
    if (!goes_on || is_case) return begin;
  }
  return text.size();
}

// Read again without the lines after it, a record that was cut short says so, and on its own line.
void report_broken(std::string_view text, int64_t line, const RecordVisitor& visitor,
                   reports::BadJson error) {
  text = text.substr(0, text.find_last_not_of(kRecordGaps) + 1);
  try {
    reports::Json json;
    reports::read_json_value(text, json);
  } catch (const reports::BadJson& own_error) {
    error = own_error;
  }
  visitor.fail(line + line_breaks(text.substr(0, error.offset)), error.what());
}

}  // namespace

int64_t Record::line_of(const reports::Route& route) const {
  return line + line_breaks(text.substr(0, reports::offset_of(route, text)));
}

void for_each_record(std::string_view text, const RecordVisitor& visitor) {
  size_t at = 0;
  int64_t line = 1;
  const auto advance_to = [&](size_t offset) {
    offset = std::min(offset, text.size());
    line += line_breaks(text.substr(at, offset - at));
    at = offset;
  };
  // A list's brackets and commas are read here, so that its entries come one at a time.
  int64_t list_line = 0;
  int64_t entries = 0;
  bool has_broken = false;
  const size_t first = text.find_first_not_of(kRecordGaps);
  for (advance_to(first); at < text.size(); advance_to(text.find_first_not_of(kRecordGaps, at))) {
    if (text[at] == ',' || text[at] == (list_line == 0 ? '[' : ']')) {
      if (text[at] != ',') list_line = list_line == 0 ? line : 0;
      if (text[at++] == '[') entries = 0;
      continue;
    }
    reports::Json json;
    size_t end = at;
    try {
      end += reports::read_json_value(text.substr(at), json);
      if (!json.is_object() && list_line == 0)
        throw reports::BadJson(0, "expected an object, or a list of objects");
    } catch (const reports::BadJson& error) {
      end = end_of_broken(text, at);
      report_broken(text.substr(at, end - at), line, visitor, error);
      advance_to(end);
      has_broken = true;
      // The list may have ended among the lines that were passed over.
      if (text.substr(at).starts_with('[')) list_line = 0;
      continue;
    }
    const bool is_alone = at == first && text.find_first_not_of(kRecordGaps, end) == text.npos;
    visitor.take({json, text.substr(at, end - at), line, list_line != 0 ? ++entries : 0, is_alone});
    advance_to(end);
  }
  if (list_line != 0 && !has_broken)
    visitor.fail(list_line, "the list that begins here has no ']'");
}

}  // namespace opjury::harness
