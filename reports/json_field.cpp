#include "reports/json_field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "ops/text.h"

namespace opjury::reports {

std::string Field::path() const {
  if (parent_ == nullptr) return "";
  const std::string outer = parent_->path();
  if (parent_->json_->is_array()) return fmt::format("{}[{}]", outer, index_);
  return fmt::format("{}{}{}", outer, outer.empty() ? "" : ".", name_);
}

void Field::fail(std::string_view cause) const {
  throw BadInput(parent_ == nullptr ? std::string(cause) : fmt::format("{}: {}", path(), cause));
}

void Field::fail_expecting(std::string_view wanted) const {
  constexpr size_t kLongestQuote = 60;
  const std::string got = json_->is_array()    ? "a list"
                          : json_->is_object() ? "an object"
                                               : compact_text(*json_);
  fail(
      fmt::format("expected {}, got {}", wanted, got.size() > kLongestQuote ? "a long text" : got));
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  if (!json_->is_object()) fail_expecting("an object");
  std::vector<std::pair<std::string, Field>> entries;
  for (auto member = json_->begin(); member != json_->end(); ++member)
    entries.emplace_back(member.key(), Field(member.value(), *this, member.key(), 0));
  return entries;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& [key, field] : entries()) {
    std::string name = lowercase(key);
    if (std::ranges::count(members, name, &std::pair<std::string, Field>::first) > 0) {
      field.fail("given twice");
    }
    members.emplace_back(std::move(name), field);
  }
  return members;
}

void Field::allow_only(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, field] : members()) {
    if (std::ranges::count(names, name) == 0) field.fail("unknown field; " + suggest(name, names));
  }
}

std::optional<Field> Field::find(std::string_view name) const {
  for (const auto& [key, field] : members()) {
    if (key == name && !field.is_null()) return field;
  }
  return std::nullopt;
}

Field Field::at(std::string_view name) const {
  for (const auto& [key, field] : members()) {
    if (key == name) return field;
  }
  fail(fmt::format("the field '{}' is missing", name));
}

std::vector<Field> Field::items() const {
  if (!json_->is_array()) fail_expecting("a list");
  std::vector<Field> items;
  items.reserve(json_->size());
  for (const Json& item : *json_) items.push_back({item, *this, "", items.size()});
  return items;
}

bool Field::is_null() const { return json_->is_null(); }

bool Field::is_whole() const {
  if (json_->is_number_unsigned()) return json_->get<uint64_t>() <= INT64_MAX;
  if (!json_->is_number_float()) return json_->is_number_integer();
  // Past 2^53 the digits that were typed are already lost.
  const auto value = json_->get<double>();
  return std::trunc(value) == value && std::abs(value) <= 0x1p53;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  if (!is_whole()) fail_expecting("a whole number that fits 64 bits");
  const auto value = json_->get<int64_t>();
  if (value < least) fail_expecting(fmt::format("at least {}", least));
  if (value > most) fail_expecting(fmt::format("at most {}", most));
  return value;
}

Dims Field::integers(int64_t least) const {
  Dims values;
  for (const Field& item : items()) values.push_back(item.integer(least));
  return values;
}

uint64_t Field::seed() const {
  return json_->is_number_unsigned() ? json_->get<uint64_t>() : integer(0);
}

bool Field::flag() const {
  if (json_->is_boolean()) return json_->get<bool>();
  if (*json_ != 0 && *json_ != 1) fail_expecting("true, false, 1 or 0");
  return *json_ == 1;
}

std::string Field::text() const {
  if (!json_->is_string()) fail_expecting("text");
  return json_->get<std::string>();
}

size_t Field::choice(std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, lowercase(text()));
  if (found == choices.end())
    fail(fmt::format("unknown name '{}'; {}", text(), suggest(text(), choices)));
  return found - choices.begin();
}

}  // namespace opjury::reports
