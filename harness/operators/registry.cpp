#include "harness/operators/registry.h"

#include <algorithm>

#include "ops/text.h"

namespace opjury::harness {
namespace {

// A deque, so that references to its operators outlive an addition.
std::deque<Operator>& registry() {
  static std::deque<Operator> registered = builtin_operators();
  return registered;
}

}  // namespace

const std::deque<Operator>& operators() { return registry(); }

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names(operators().size());
  std::ranges::transform(operators(), names.begin(), &Operator::name);
  return names;
}

const Operator& operator_named(std::string_view name) {
  // A case asks for its operator some dozens of times in a row.
  thread_local const Operator* last = &operators().front();
  if (last->name() == name) return *last;
  const auto found = std::ranges::find(operators(), name, &Operator::name);
  if (found == operators().end())
    throw BadInput(fmt::format("unknown operator '{}'; {}", name, suggest(name, operator_names())));
  return *(last = &*found);
}

void add_operator(Operator added) {
  if (std::ranges::count(operators(), added.name(), &Operator::name) > 0)
    throw BadInput(fmt::format("there is already an operator '{}'", added.name()));
  registry().push_back(std::move(added));
}

std::set<std::string> core_operators() {
  std::set<std::string> names;
  for (const Operator& op : operators()) {
    if (op.is_core) names.insert(op.name());
  }
  return names;
}

}  // namespace opjury::harness
