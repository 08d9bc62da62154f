#include "reports/json_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

namespace opjury::reports {
namespace {

constexpr std::string_view kJsonBlanks = " \t\r\n";

// Lets the parser stop after one value, and tells how far it got.
class TextBuffer final : public std::streambuf {
 public:
  explicit TextBuffer(std::string_view text) {
    char* begin = const_cast<char*>(text.data());
    setg(begin, begin, begin + text.size());
  }
  size_t offset() const { return gptr() - eback(); }
};

// The library's own builder has no limit on nesting, drops the first of two equal keys, and takes
// quadratic time over an ordered object's keys.
class DocumentBuilder {
 public:
  DocumentBuilder(Json& root, const TextBuffer& buffer) : slot_(&root), buffer_(buffer) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(int64_t value) { return put(value); }
  bool number_unsigned(uint64_t value) { return put(value); }
  bool number_float(double value, const std::string&) { return put(value); }
  bool string(std::string& value) { return put(value); }
  bool binary(Json::binary_t&) { return put(nullptr); }
  bool start_array(size_t) { return open(Json::array()); }
  bool start_object(size_t) { return open(Json::object()); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }
  bool key(std::string& name) {
    auto& members = open_.back()->get_ref<Json::object_t&>();
    // A member's key is const, so a vector that grew by itself would copy each value whole.
    if (members.size() == members.capacity()) {
      Json::object_t larger;
      larger.reserve(2 * members.size() + 4);
      for (auto& [key, value] : members) larger.emplace_back(key, std::move(value));
      members.swap(larger);
    }
    slot_ = &members.emplace_back(name, nullptr).second;
    return true;
  }
  bool parse_error(size_t, const std::string& token, const Json::exception& error) {
    // "[json.exception.parse_error.101] parse error at line 1, column 9: syntax error ..."
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    if (cause.starts_with("parse error")) cause.remove_prefix(cause.find(": ") + 2);
    const bool is_special = token.ends_with('N') || token.ends_with('I');
    fail(fmt::format("parse error: {:.200}{}", cause,
                     is_special ? R"(; NaN and infinity are written "nan" and "inf")" : ""));
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw BadJson(std::max<size_t>(buffer_.offset(), 1) - 1, cause);
  }
  bool put(Json value) {
    if (!open_.empty() && open_.back()->is_array()) slot_ = &open_.back()->emplace_back();
    *slot_ = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() == kDeepestJson)
      fail(fmt::format("the JSON is nested too deeply: the limit is {} levels", kDeepestJson));
    put(std::move(container));
    open_.push_back(slot_);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  Json* slot_;
  std::vector<Json*> open_;
  const TextBuffer& buffer_;
};

Json read_whole_json(std::string_view text) {
  Json json;
  const size_t rest = text.find_first_not_of(kJsonBlanks, read_json_value(text, json));
  if (rest != std::string_view::npos) throw BadJson(rest, "there is more text after the JSON");
  return json;
}

int64_t line_at(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path, int64_t most_bytes,
                           std::string_view flag) {
  const auto check_size = [&](uintmax_t bytes) {
    if (std::cmp_less_equal(bytes, most_bytes)) return;
    throw BadInput(fmt::format("the file is larger than the limit of {} MiB{}", most_bytes >> 20,
                               flag.empty() ? "" : fmt::format("; {} raises it", flag)));
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::strerror(errno));
  std::string text;
  if (std::filesystem::is_regular_file(path)) {
    check_size(std::filesystem::file_size(path));
    text.reserve(std::filesystem::file_size(path));
  }
  for (std::array<char, 1 << 16> block; file.read(block.data(), block.size()).gcount() > 0;) {
    check_size(text.size() + file.gcount());
    text.append(block.data(), file.gcount());
    if (text.substr(0, 4).find('\0') != std::string::npos)
      throw BadInput("the file is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  if (file.bad()) throw BadInput(std::strerror(errno));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

size_t read_json_value(std::string_view text, Json& json) {
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  DocumentBuilder builder(json, buffer);
  Json::sax_parse(stream, &builder, Json::input_format_t::json, false);
  return buffer.offset();
}

size_t offset_of(const Route& route, std::string_view text) {
  size_t at = 0;
  for (size_t commas : route) {
    // Into the container, and then past as many of its own commas.
    int depth = 0;
    for (bool is_quoted = false; at < text.size() && (depth == 0 || commas > 0); ++at) {
      const char letter = text[at];
      if (letter == '"') is_quoted = !is_quoted;
      if (is_quoted && letter == '\\') ++at;
      if (is_quoted) continue;
      if (letter == '[' || letter == '{') ++depth;
      if (letter == ']' || letter == '}') --depth;
      if (letter == ',' && depth == 1) --commas;
    }
  }
  return std::min(text.find_first_not_of(kJsonBlanks, at), text.size());
}

Json read_json_file(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  try {
    return read_whole_json(text);
  } catch (const BadJson& error) {
    throw BadInput(fmt::format("line {}: {}", line_at(text, error.offset), error.what()));
  }
}

void read_json_file(const std::filesystem::path& path,
                    const std::function<void(const Field&)>& read) {
  std::string text;
  const auto refuse_at = [&](size_t offset, const BadInput& error) {
    throw BadInput(fmt::format("{}:{}: {}", path.string(), line_at(text, offset), error.what()));
  };
  try {
    text = read_text_file(path);
    const Json json = read_whole_json(text);
    read(Field(json));
  } catch (const BadJson& error) {
    refuse_at(error.offset, error);
  } catch (const BadField& error) {
    refuse_at(offset_of(error.route, text), error);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace opjury::reports
