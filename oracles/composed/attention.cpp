#include "oracles/composed/attention.h"

#include <algorithm>
#include <numeric>

#include "oracles/composed/composition.h"

namespace opjury::composed {
namespace {

// The size that all of these state.
int64_t shared_size(const Checker& check, std::initializer_list<int64_t> sizes,
                    std::string_view rule) {
  int64_t shared = kUnknown;
  for (int64_t size : sizes) {
    check.require(!differ(naive::Size::of(size), naive::Size::of(shared)), rule);
    if (size != kUnknown) shared = size;
  }
  return shared;
}

void read_mask(const Checker& check, AttentionCall& call) {
  constexpr std::string_view kRule = "the mask broadcasts to [B, H, L, S]";
  const TensorSpec& mask = check.call.inputs[3];
  check.require(mask.dtype == DType::boolean || mask.dtype == check.call.inputs[0].dtype,
                "the mask is bool or has Q's dtype");
  Dims shape = mask.shape.value_or(Dims{});
  check.require(shape.size() <= 4, kRule);
  for (int64_t* size : {&call.keys, &call.queries, &call.heads, &call.batch}) {
    if (shape.empty()) return;
    check.require(shape.back() != 0 || size == &call.batch, kRule);
    if (shape.back() != 1) *size = shared_size(check, {*size, shape.back()}, kRule);
    shape.pop_back();
  }
}

void read_attention_attributes(const Checker& check, AttentionCall& call) {
  call.scale = check.has("scale") ? check.number("scale") : 1 / std::sqrt(call.depth);
  if (check.has("softcap")) call.softcap = check.number("softcap");
  check.require(call.softcap.value_or(1) > 0, "softcap is positive");
  const std::string causal = check.choice("causal");
  if (causal != "none") call.first_position = causal == "upper_left" ? 0 : call.keys - call.queries;
  if (check.has("window")) call.window = check.integer("window");
  check.require(call.window.value_or(1) > 0, "window is positive");
  check.require(!call.window || call.first_position, "a window needs causal");
}

Specs attention_outputs(const Checker& check) {
  const AttentionCall call = read_attention(check);
  return {
      {check.call.inputs[0].dtype, Dims{call.batch, call.heads, call.queries, call.value_depth}}};
}

double attention_terms(const Checker& check) {
  const AttentionCall call = read_attention(check);
  const auto channels = static_cast<double>(call.depth) + static_cast<double>(call.value_depth);
  const double sharing_rows = static_cast<double>(call.queries) * static_cast<double>(call.heads) /
                              static_cast<double>(call.key_heads);
  const double per_score = 10 * kStepTerms + channels * (0.25 + kStepTerms / sharing_rows);
  return per_score * static_cast<double>(call.keys) / static_cast<double>(call.value_depth);
}

Node causal_bias(Graph& graph, const AttentionCall& call) {
  Values bias(graph.working_dtype(), {call.queries, call.keys});
  for (int64_t i = 0; i < bias.size(); ++i)
    bias.reals[i] = call.sees(i / call.keys, i % call.keys) ? 0 : -HUGE_VAL;
  return graph.constant(std::move(bias));
}

Node mask_bias(Graph& graph, Node mask) {
  if (graph.step_of(mask).dtype != DType::boolean) return mask;
  return graph.add_step("where", mask.shape(), {mask, graph.number(0), graph.number(-HUGE_VAL)});
}

Node scaled_scores(Node queries, Node keys, double scale) {
  Graph& graph = *queries.graph;
  if (size_of(graph.working_dtype()) == 2) {
    // Where each step rounds to 16 bits, both may take the scale first, as they do in ONNX. It may
    // have log2(e) folded in, and so is never exact.
    const double root = std::nextafter(std::sqrt(std::abs(scale)), 0);
    return matmul(queries * std::copysign(root, scale), transposed(keys * root));
  }
  const Node scaled_last = matmul(queries, transposed(keys)) * scale;
  if (size_of(graph.data_dtype()) > 2) return scaled_last;
  // Many kernels scale Q first, and round it for the product as they do any computed operand.
  return graph.with_pullback(matmul(queries * scale, transposed(keys)), {scaled_last},
                             [](Node gradient, size_t) { return gradient; });
}

Node attention_formula(const Checker& check, std::span<const Node> inputs) {
  const AttentionCall call = read_attention(check);
  Graph& graph = *inputs[0].graph;
  // The heads that share their keys lie in a row, so their queries make one matrix.
  const auto by_group = [&](Node rows) {
    return reshaped(rows, {call.batch, call.key_heads, call.heads / call.key_heads * call.queries,
                           rows.shape().back()});
  };
  const auto by_head = [&](Node rows) {
    return reshaped(rows, {call.batch, call.heads, call.queries, rows.shape().back()});
  };
  Node scores = by_head(scaled_scores(by_group(inputs[0]), inputs[1], call.scale));
  if (call.softcap) scores = tanh(scores / *call.softcap) * *call.softcap;
  // Adding, unlike choosing, lets a hidden NaN through, as some sound kernels do.
  if (call.first_position) scores = scores + causal_bias(graph, call);
  if (inputs.size() > 3) scores = scores + mask_bias(graph, inputs[3]);
  return by_head(matmul(by_group(softmax(scores, 3)), inputs[2]));
}

// No finite score is larger, before its scale.
double largest_product(const Values& queries, const Values& keys) {
  const auto largest_by_channel = [](const Values& rows) {
    std::vector<double> largest(rows.shape.back());
    for (size_t row = 0; row < rows.reals.size(); row += largest.size()) {
      for (size_t channel = 0; channel < largest.size(); ++channel) {
        const double size = std::abs(rows.reals[row + channel]);
        if (std::isfinite(size)) largest[channel] = std::max(largest[channel], size);
      }
    }
    return largest;
  };
  const std::vector<double> of_queries = largest_by_channel(queries);
  return std::inner_product(of_queries.begin(), of_queries.end(), largest_by_channel(keys).begin(),
                            0.0);
}

// A kernel may skip what is hidden, or multiply it by 0. It may also scale early or divide late,
// and keep the scores' gradient unscaled in the call's dtype, any of which can overflow. So can a
// fused exp2(score * log2e - maximum * log2e), once rounding moves a score by several units.
void leave_out_wild_attention(const Evaluated& call, ReferenceOutput& output) {
  constexpr double kWidestRounding = 4;
  const AttentionCall sizes = read_attention(call.check);
  const double queries = largest_finite(call.inputs[0]);
  const double keys = largest_finite(call.inputs[1]);
  const double values = largest_finite(call.inputs[2]);
  const double score = largest_product(call.inputs[0], call.inputs[1]) * std::abs(sizes.scale);
  const double score_gradient = call.is_gradient ? 2 * values * largest_finite(call.inputs.back()) *
                                                       static_cast<double>(sizes.value_depth)
                                                 : 0;
  const bool may_overflow = score * call.accumulator.roundoff > kWidestRounding ||
                            score_gradient > float_format(call.inputs[0].dtype).largest ||
                            std::max({queries, keys, values}) > std::sqrt(call.accumulator.largest);
  leave_out_values(output, [&](double value) { return may_overflow || !std::isfinite(value); });
}

void allow_for_clamped_exp(const Evaluated& call, ReferenceOutput& output) {
  const AttentionCall sizes = read_attention(call.check);
  const auto factor = [&](size_t input) {
    return std::max(largest_finite(call.inputs[input]), 1.0);
  };
  double leak = clamped_weight(call) * static_cast<double>(2 * sizes.keys) * factor(2);
  if (call.is_gradient) {
    leak *= static_cast<double>(sizes.heads * sizes.queries * sizes.value_depth) *
            factor(call.inputs.size() - 1) *
            std::max(std::abs(sizes.scale) * std::max(factor(0), factor(1)), 1.0);
  }
  widen_bounds(output, leak);
}

void adjust_attention(const Evaluated& call, ReferenceOutput& output) {
  allow_for_clamped_exp(call, output);
  leave_out_wild_attention(call, output);
}

// All the scores are held at once, in several steps.
double attention_scratch(const Checker& check, bool is_gradient) {
  const AttentionCall call = read_attention(check);
  double scratch = is_gradient ? 3 : 1.5;
  for (int64_t size : {call.batch, call.heads, call.queries, call.keys})
    scratch *= static_cast<double>(size);
  return scratch;
}

}  // namespace

AttentionCall read_attention(const Checker& check) {
  constexpr std::string_view kRankRule = "Q, K and V are 4-D";
  const Dims q = check.shape_of_rank(0, 4, kRankRule);
  const Dims k = check.shape_of_rank(1, 4, kRankRule);
  const Dims v = check.shape_of_rank(2, 4, kRankRule);
  for (const Dims* shape : {&q, &k, &v}) {
    check.require(std::count(shape->begin() + 1, shape->end(), 0) == 0,
                  "sizes other than B are at least 1");
  }
  AttentionCall call{.batch = shared_size(check, {q[0], k[0], v[0]}, "Q, K and V share B"),
                     .heads = q[1],
                     .key_heads = shared_size(check, {k[1], v[1]}, "K and V share Hkv"),
                     .queries = q[2],
                     .keys = shared_size(check, {k[2], v[2]}, "K and V share S"),
                     .depth = shared_size(check, {q[3], k[3]}, "Q and K share D"),
                     .value_depth = v[3],
                     .scale = 1};
  if (check.call.inputs.size() > 3) read_mask(check, call);
  check.require(
      call.heads == kUnknown || call.key_heads == kUnknown || call.heads % call.key_heads == 0,
      "Hkv divides H");
  read_attention_attributes(check, call);
  return call;
}

const Composition kAttention{attention_outputs, attention_terms, attention_formula,
                             adjust_attention, attention_scratch};

}  // namespace opjury::composed
