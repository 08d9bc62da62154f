#include "reports/json_field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "ops/text.h"

namespace opjury::reports {

std::string Field::path() const {
  if (parent_ == nullptr) return "";
  const std::string outer = parent_->path();
  if (parent_->json_->is_array()) return fmt::format("{}[{}]", outer, index_);
  return fmt::format("{}{}{:.100}", outer, outer.empty() ? "" : ".", name_);
}

Route Field::route() const {
  if (parent_ == nullptr) return {};
  Route route = parent_->route();
  route.push_back(index_);
  return route;
}

void Field::fail(std::string_view cause) const {
  throw BadField(route(),
                 parent_ == nullptr ? std::string(cause) : fmt::format("{}: {}", path(), cause));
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
  entries.reserve(json_->size());
  for (const auto& [key, value] : json_->get_ref<const Json::object_t&>())
    entries.emplace_back(key, Field(value, *this, key, entries.size()));
  return entries;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  std::vector<std::pair<std::string, Field>> members = entries();
  std::set<std::string_view> names;
  for (auto& [name, field] : members) {
    name = lowercase(name);
    if (!names.insert(name).second) field.fail("given twice");
  }
  return members;
}

void Field::allow_only(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, field] : entries()) {
    if (std::ranges::count(names, lowercase(name)) == 0)
      field.fail("unknown field; " + suggest(name, names));
  }
}

std::optional<Field> Field::member(std::string_view name) const {
  if (!json_->is_object()) fail_expecting("an object");
  std::optional<Field> found;
  size_t index = 0;
  for (const auto& [key, value] : json_->get_ref<const Json::object_t&>()) {
    const Field field(value, *this, key, index++);
    if (key.size() != name.size() || lowercase(key) != name) continue;
    if (found) field.fail("given twice");
    found = field;
  }
  return found;
}

std::optional<Field> Field::find(std::string_view name) const {
  const std::optional<Field> found = member(name);
  return found && !found->is_null() ? found : std::nullopt;
}

Field Field::at(std::string_view name) const {
  const std::optional<Field> found = member(name);
  if (!found) fail(fmt::format("the field '{}' is missing", name));
  return *found;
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
    fail(fmt::format("unknown name '{:.100}'; {}", text(), suggest(text(), choices)));
  return found - choices.begin();
}

}  // namespace opjury::reports
