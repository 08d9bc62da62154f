#include "harness/sources/import/batch_settings.h"

#include <fmt/core.h>
#include <regex.h>

#include "ops/text.h"

namespace opjury::harness {
namespace {

// In the order in which they apply.
const Words& case_options() {
  static const Words kNames = {"dir",  "cfg",  "dt",      "sdt", "bia-dt", "tag",  "stag",
                               "wtag", "dtag", "strides", "alg", "alpha",  "axis", "mb"};
  return kNames;
}

// Those of versions 2 and 3 that change nothing in a case, or belong to drivers that give none.
bool is_other_option(std::string_view name) {
  static const Words kNames = split(
      "activation allow-enum-tags-only allow-unimpl attr batch-kind beta bia_mask brgemm-attr bs "
      "buffer-prefix canonical case check-alg check-ref-impl cold-cache cpu-isa-hints cross-engine "
      "ctx-exe ctx-init ddt debug-check-ws def-scales direction encoding engine eps execution-mode "
      "expected-n-partitions fast-ref fast-ref-gpu fix-times-per-prb flags global-impl "
      "global-skip-impl group grouped impl in-shapes inplace l ld ld_dst ld_src ld_wei "
      "max-ms-per-prb mem-check memory-kind mode mode-modifier num-streams oflag op-attrs op-kind "
      "p "
      "perf-template prop repeats-per-prb runtime-dim-mask runtime_dims_masks runtime_k runtime_m "
      "runtime_mb runtime_n scales scaling skip-impl skip-nonlinear ss_dt start stat_tag "
      "stream-kind summary sycl-memory-kind t trivial-strides verbose with-peephole "
      "with-projection",
      ' ');
  return is_one_of(name, kNames) || name.starts_with("attr-");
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

void BatchSettings::set(const std::string& name, std::string_view values) {
  if (name == "bia_dt") return set("bia-dt", values);
  if (name == "attr-post-ops") has_post_ops_ = !values.empty();
  if (is_other_option(name)) return;
  if (name == "match") {
    pattern_ = values;
  } else if (!is_one_of(name, case_options())) {
    Words known = case_options();
    known.insert(known.end(), {"batch", "reset", "match"});
    known.insert(known.end(), benchdnn_drivers().begin(), benchdnn_drivers().end());
    throw BadInput(fmt::format("unknown option '--{:.60}'; {}", name, suggest(name, known)));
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
