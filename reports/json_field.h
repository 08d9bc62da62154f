#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/layout.h"
#include "reports/bad_input.h"
#include "reports/json.h"

namespace opjury::reports {

// The way from a document to one of its values: at each level, the position of a member or item.
using Route = std::vector<size_t>;

class BadField : public BadInput {
 public:
  BadField(Route way, const std::string& message) : BadInput(message), route(std::move(way)) {}

  Route route;
};

// A JSON value that knows where it is, so that an error can say `inputs[0].shape[2]: ...`.
// It must not outlive the field that it came from. Errors are thrown as BadField.
class Field {
 public:
  explicit Field(const Json& root) : json_(&root) {}

  const Json& json() const { return *json_; }
  Route route() const;
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

  // Names match in any letter case. To find(), a null is as good as absent.
  void allow_only(std::initializer_list<std::string_view> names) const;
  std::optional<Field> find(std::string_view name) const;
  Field at(std::string_view name) const;
  std::vector<std::pair<std::string, Field>> members() const;
  // The members, with their names as they are written.
  std::vector<std::pair<std::string, Field>> entries() const;
  std::vector<Field> items() const;

  bool is_null() const;
  // 2.0 counts as a whole number.
  bool is_whole() const;
  int64_t integer(int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
  Dims integers(int64_t least) const;
  uint64_t seed() const;
  bool flag() const;
  std::string text() const;
  // The position of this text among `choices`.
  size_t choice(std::span<const std::string_view> choices) const;

 private:
  Field(const Json& json, const Field& parent, std::string_view name, size_t index)
      : json_(&json), parent_(&parent), name_(name), index_(index) {}
  std::string path() const;
  std::optional<Field> member(std::string_view name) const;

  const Json* json_;
  const Field* parent_ = nullptr;
  std::string_view name_;
  size_t index_ = 0;
};

}  // namespace opjury::reports
