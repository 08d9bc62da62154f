#include "harness/targets/plugin/declaration.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "harness/operators/registry.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// Plugins took softmax before they could see `log`. Their sources still ignore it when they are
// compiled again, so a plugin that does read it says so in its `ops`.
constexpr std::string_view kOptIn = "softmax+log";

std::vector<std::string> split_names(const char* list) {
  std::string spaced = list != nullptr ? list : "";
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  std::vector<std::string> names;
  for (std::string word; words >> word;) names.push_back(word);
  return names;
}

// Leaves only the operator's name of it.
bool take_opt_in(std::vector<std::string>& ops) {
  bool is_opted_in = false;
  for (std::string& op : ops) {
    if (op.find('+') == std::string::npos) continue;
    if (lowercase(op) != kOptIn) {
      throw BadInput(
          fmt::format("ops: '{}' has a '+', which only {} needs; all other attributes come unasked",
                      op, kOptIn));
    }
    op.resize(op.find('+'));
    is_opted_in = true;
  }
  return is_opted_in;
}

std::set<std::string> unread_attributes(uint32_t abi_version, const std::set<std::string>& ops,
                                        bool is_opted_in) {
  std::set<std::string> unread;
  for (const std::string& op : ops) {
    for (const AttributeSpec& spec : operator_named(op).signature.attributes) {
      const std::string name = op + "+" + spec.name;
      if (abi_version == 1 ? spec.fields.empty() : name == kOptIn && !is_opted_in)
        unread.insert(name);
    }
  }
  return unread;
}

}  // namespace

void check_abi_version(uint32_t version) {
  if (version >= 1 && version <= OPJURY_ABI_VERSION) return;
  throw BadInput(fmt::format(
      "its abi_version is {}, and this opjury takes 1 to {}; {}set the field to OPJURY_ABI_VERSION "
      "and rebuild it with this opjury's <opjury/plugin.h>",
      version, OPJURY_ABI_VERSION, version > 0 ? "use a newer opjury, or " : ""));
}

TargetInfo declared_info(const OpjuryPlugin& plugin, bool runs, const std::string& contract) {
  Declaration declaration{
      {split_names(plugin.ops), split_names(plugin.dtypes), {}, split_names(plugin.layouts)},
      plugin.version != nullptr ? plugin.version : "",
      split_names(plugin.variants),
      plugin.precision != nullptr ? plugin.precision : "",
      contract};
  for (const std::string& rank : split_names(plugin.ranks)) {
    if (rank.size() > 2 || rank.find_first_not_of("0123456789") != std::string::npos) {
      throw BadInput(fmt::format("ranks: '{}' is no rank", rank));
    }
    declaration.scope.ranks.push_back(std::stoi(rank));
  }
  const bool is_opted_in = take_opt_in(declaration.scope.ops);
  TargetInfo info = info_of(declaration, plugin.infer != nullptr, runs);
  info.scope.invalid_calls = plugin.validates != 0;
  info.scope.unknown_sizes = false;
  info.unread_attributes = unread_attributes(plugin.abi_version, info.scope.ops, is_opted_in);
  return info;
}

void refuse_if_unread(const TargetInfo& plugin, const std::string& op,
                      const std::string& attribute) {
  const std::string name = op + "+" + attribute;
  if (!plugin.unread_attributes.contains(name)) return;
  throw Unsupported(fmt::format("'{}' reaches only a plugin of ABI 2{}", attribute,
                                name == kOptIn ? " whose ops have " + name : ""));
}

}  // namespace opjury::harness
