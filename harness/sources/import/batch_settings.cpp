#include "harness/sources/import/batch_settings.h"

#include <fmt/core.h>
#include <regex.h>

#include "ops/text.h"

namespace opjury::harness {
namespace {

// In the order in which they apply.
const Words& case_options() {
  static const Words kNames = split(
      "dir cfg dt sdt ddt bia-dt tag stag qtag wtag ktag vtag dtag strides alg alpha axis flags "
      "eps mask mb attr-post-ops attr-oscale attr-scales attr-zero-points",
      ' ');
  return kNames;
}

// Those of versions 2 and 3 that change nothing in a case, or belong to drivers that give none.
bool is_other_option(std::string_view name) {
  static const Words kNames = split(
      "activation allow-enum-tags-only allow-unimpl attr batch-kind beta bia_mask brgemm-attr bs "
      "buffer-prefix canonical case check-alg check-ref-impl cold-cache cpu-isa-hints cross-engine "
      "ctx-exe ctx-init debug-check-ws def-scales direction encoding engine execution-mode "
      "expected-n-partitions fast-ref fast-ref-gpu fix-times-per-prb global-impl "
      "global-skip-impl group grouped impl in-shapes inplace l ld ld_dst ld_src ld_wei "
      "max-ms-per-prb mdt mem-check memory-kind mode mode-modifier num-streams oflag op-attrs "
      "op-kind p "
      "perf-template prop repeats-per-prb runtime-dim-mask runtime_dims_masks runtime_k runtime_m "
      "runtime_mb runtime_n scale scales scaling skip-impl skip-nonlinear ss_dt start stat_tag "
      "stream-kind summary sycl-memory-kind t trivial-strides verbose with-peephole "
      "with-projection",
      ' ');
  return is_one_of(name, kNames) || (name.starts_with("attr-") && !is_one_of(name, case_options()));
}

void apply_direction(const std::string& value, Primitive& primitive) {
  require_one_of("direction", value,
                 {"fwd_b", "fwd_d", "fwd_i", "bwd_d", "bwd_w", "bwd_wb", "bwd_dw"});
  if (value.starts_with("bwd_d")) primitive.pass = Primitive::backward_data;
  if (value.starts_with("bwd_w")) primitive.pass = Primitive::backward_weights;
  primitive.has_bias = value.ends_with('b');
}

// One type for every tensor, or the source's, then any weights' and values', then the
// destination's.
void apply_types(const Words& types, Primitive& primitive) {
  primitive.sources[0].type = types[0];
  primitive.weights.type = types[types.size() > 2 ? 1 : 0];
  primitive.values.type = types[types.size() > 3 ? 2 : 0];
  primitive.destination.type = types.back();
}

void apply_option(std::string_view name, const std::string& value, Primitive& primitive) {
  std::vector<Memory>& sources = primitive.sources;
  const std::string lower = lowercase(value);
  if (name == "dir") apply_direction(lower, primitive);
  if (name == "cfg") apply_types(types_in_configuration(lower), primitive);
  if (name == "dt" || name == "sdt") apply_types(split(lower, ':'), primitive);
  if (name == "ddt") primitive.destination.type = lower;
  if (name == "bia-dt") primitive.has_bias |= lower != "undef";
  if (name == "tag" || name == "stag" || name == "qtag") {
    const Words tags = split(value, ':');
    sources.resize(tags.size(), Memory{sources[0].type});
    for (size_t i = 0; i < tags.size(); ++i) sources[i].tag = tags[i];
    if (primitive.driver == "lnorm" && tags.size() > 1) primitive.destination.tag = tags[1];
  }
  if (name == "wtag" || name == "ktag") primitive.weights.tag = value;
  if (name == "vtag") primitive.values.tag = value;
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
  if (name == "flags") primitive.flags = lower;
  if (name == "eps") primitive.epsilon = real_number("--eps", value.substr(0, value.find('f')));
  if (name == "mask") primitive.mask = lower;
  if (name == "mb") primitive.batch = whole_number("--mb", value);
  if (name == "attr-post-ops") primitive.has_post_ops = true;
  primitive.add_scales(name, lower);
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
  // The default direction is FWD_B, which is forward with a bias. A matmul has no direction.
  primitive.has_bias = primitive.driver != "matmul";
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
