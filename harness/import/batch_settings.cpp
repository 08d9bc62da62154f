#include "harness/import/batch_settings.h"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>

#include "ops/text.h"

namespace opjury::harness {
namespace {

// In the order in which they apply.
const Words& case_options() {
  static const Words kNames = {"dir",  "cfg",  "dt",      "sdt", "bia-dt", "tag",  "stag",
                               "wtag", "dtag", "strides", "alg", "alpha",  "axis", "mb"};
  return kNames;
}

// Those of benchdnn's other options whose names are close to one of ours.
bool is_other_option(std::string_view name) {
  return is_one_of(name, {"ddt", "beta", "ld", "bs", "p", "eps", "mode", "impl", "start", "flags",
                          "stat_tag", "bia_mask", "ss_dt", "oflag", "prop", "group", "inplace"});
}

void apply_direction(const std::string& value, Primitive& primitive) {
  const Words directions{"fwd_b", "fwd_d", "fwd_i", "bwd_d", "bwd_w", "bwd_wb", "bwd_dw"};
  if (!is_one_of(value, directions))
    throw BadInput(fmt::format("unknown direction '{}'; {}", value, suggest(value, directions)));
  primitive.is_backward = value.starts_with("bwd");
  primitive.has_bias = value == "fwd_b";
}

// One type for every tensor, or the source's, then any weights', then the destination's.
void apply_types(const Words& types, Primitive& primitive) {
  primitive.sources[0].type = types[0];
  primitive.weights.type = types[types.size() > 2 ? 1 : 0];
}

void apply_option(std::string_view name, const std::string& value, Primitive& primitive) {
  std::vector<Memory>& sources = primitive.sources;
  const std::string lower = lowercase(value);
  if (name == "dir") apply_direction(lower, primitive);
  if (name == "cfg") apply_types(types_in_configuration(lower), primitive);
  if (name == "dt" || name == "sdt") apply_types(split(lower, ':'), primitive);
  if (name == "bia-dt") primitive.has_bias |= lower != "undef";
  if (name == "tag" || name == "stag") {
    const Words tags = split(value, ':');
    sources.resize(tags.size(), Memory{sources[0].type});
    for (size_t i = 0; i < tags.size(); ++i) sources[i].tag = tags[i];
  }
  if (name == "wtag") primitive.weights.tag = value;
  if (name == "dtag") primitive.destination.tag = value;
  if (name == "strides") {
    const Words strides = split(lower, ':');
    sources[0].strides = strides[0];
    if (strides.size() > 2) primitive.weights.strides = strides[1];
    if (strides.size() > 1) primitive.destination.strides = strides.back();
  }
  if (name == "alg") primitive.algorithm = lower;
  if (name == "alpha") primitive.alpha = real_number("--alpha", value.substr(0, value.find('f')));
  if (name == "axis") primitive.axis = whole_number("--axis", value);
  if (name == "mb") primitive.batch = whole_number("--mb", value);
}

}  // namespace

const Words& benchdnn_drivers() {
  static const Words kDrivers = {
      "conv",    "deconv",     "pool",   "concat", "matmul",  "ip",      "eltwise", "reduction",
      "binary",  "bnorm",      "brgemm", "gnorm",  "graph",   "lnorm",   "lrn",     "prelu",
      "reorder", "resampling", "rnn",    "sdpa",   "shuffle", "softmax", "sum",     "zeropad"};
  return kDrivers;
}

bool BatchSettings::set(const std::string& name, std::string_view values) {
  if (name == "bia_dt") return set("bia-dt", values);
  if (name == "match") {
    pattern_ = values;
  } else if (name == "attr-post-ops") {
    has_post_ops_ = !values.empty();
  } else if (!is_one_of(name, case_options())) {
    Words known = case_options();
    known.insert(known.end(), {"batch", "reset", "match"});
    known.insert(known.end(), benchdnn_drivers().begin(), benchdnn_drivers().end());
    const std::string advice = suggest(name, known);
    if (is_other_option(name) || !advice.ends_with('?')) return false;
    throw BadInput(fmt::format("unknown option '--{}'; {}", name, advice));
  } else if (values.empty()) {
    options_.erase(name);
  } else {
    const Words list = split(values, ',');
    Primitive probe;
    for (std::string_view value : list) {
      if (!value.empty()) apply_option(name, std::string(value), probe);
    }
    options_[name] = {list.begin(), list.end()};
  }
  return true;
}

bool BatchSettings::admits(const std::string& problem) const {
  if (pattern_.empty()) return true;
  regex_t expression;
  if (regcomp(&expression, pattern_.c_str(), REG_NOSUB) != 0)
    throw BadInput(fmt::format("--match: '{}' is no regular expression", pattern_));
  const bool matches = regexec(&expression, problem.c_str(), 0, nullptr, 0) == 0;
  regfree(&expression);
  return matches;
}

double BatchSettings::combinations() const {
  double count = 1;
  for (const auto& [name, values] : options_) count *= static_cast<double>(values.size());
  return count;
}

void BatchSettings::apply(int64_t combination, Primitive& primitive) const {
  // The default direction is FWD_B, which is forward with a bias.
  primitive.has_bias = true;
  primitive.has_fused_work = has_post_ops_;
  for (std::string_view name : case_options()) {
    const auto option = options_.find(std::string(name));
    if (option == options_.end()) continue;
    const std::vector<std::string>& values = option->second;
    const std::string& value = values[combination % values.size()];
    if (!value.empty()) apply_option(name, value, primitive);
    combination /= std::ssize(values);
  }
}

}  // namespace opjury::harness
