#include "harness/frontends/cli/participants.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/text.h"

namespace opjury::harness {
namespace {

void refuse_unless_oracle(const TargetTable& table, const std::string& name) {
  std::vector<std::string> oracles;
  for (const TargetEntry& entry : table) {
    if (entry.create_oracle) oracles.push_back(entry.name);
  }
  if (std::ranges::count(oracles, name) == 0) {
    throw BadInput(
        fmt::format("--oracle: '{}' is no oracle; choose {} or naive", name, join(oracles, ", ")));
  }
}

}  // namespace

std::vector<Launch> choose_participants(const TargetTable& table, const JudgingArguments& arguments,
                                        bool is_timed) {
  if (arguments.host)
    return {{.name = arguments.targets.at(0),
             .kind = PythonTarget{.script = "kernel", .host = arguments.host}}};
  std::vector<Launch> launches;
  const auto is_chosen = [&](const std::string& name) {
    return std::ranges::count(launches, name, &Launch::name) > 0;
  };
  const auto add = [&](const Launch& launch) {
    if (!is_chosen(launch.name)) launches.push_back(launch);
  };
  for (const std::string& given : arguments.targets)
    add(launch_for(table, given, arguments.python));
  for (const TargetEntry& entry : table) {
    if (arguments.targets.empty() && entry.is_default && entry.is_present()) add({entry.name});
  }
  const std::string oracle = lowercase(arguments.oracle);
  if (oracle == "naive") return launches;
  refuse_unless_oracle(table, oracle);
  // A benchmark races its default targets against the oracles, and checks them by the naive loops.
  if (is_timed && !arguments.targets.empty()) return launches;
  add({oracle, !is_timed});
  for (const TargetEntry& entry : table) {
    const auto own = std::ranges::find(table, entry.own_oracle, &TargetEntry::name);
    if (is_chosen(entry.name) && own != table.end() && own->is_present())
      add({own->name, !is_timed});
  }
  return launches;
}

}  // namespace opjury::harness
