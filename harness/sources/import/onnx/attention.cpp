// The attention of ONNX and the four of ONNX Runtime: the shapes that they give, and their cases.

#include <algorithm>

#include "harness/sources/import/onnx/node.h"

namespace opjury::onnx_import {
namespace {

using harness::Case;
using harness::Translation;

constexpr size_t kNoInput = SIZE_MAX;

// What any of the nodes asks for. The numbers of inputs may name ones that are left out.
struct Attention {
  Dims queries;  // by heads, as the new values are
  Dims values;
  int64_t attended;  // past and new tokens
  int64_t cached;    // more than those where the caches are buffers with room to spare
  size_t past;       // the input that has the past keys, before the past values
  // The inputs that hold the queries, the new keys and the new values.
  std::array<size_t, 3> holders{0, 1, 2};
  size_t mask = kNoInput;     // bool, or added to the scores
  size_t padding = kNoInput;  // integers that say which keys take part
  bool is_causal = false;
};

// As [batch, heads, tokens, size], from that, from [batch, tokens, heads * size], or from the
// packed [batch, tokens, heads, 2 or 3, size].
Dims by_heads(const Dims& shape, int64_t heads) {
  if (shape.size() == 4) return shape;
  if (shape.size() < 3) throw Unsupported("an input has too few axes");
  return {shape[0], heads, shape[1], shape.size() == 3 ? quotient(shape[2], heads) : shape.back()};
}

int64_t past_tokens(const Node& node, size_t past) {
  if (!node.has_input(past)) return 0;
  if (!node.input(past).has_sizes()) return kUnknown;
  return node.sizes(past)[from_front(-2, node.sizes(past).size())];
}

int64_t scalar_if_known(const Node& node, size_t index) {
  return node.has_input(index) && node.input(index).integers() ? node.scalar(index) : kUnknown;
}

int64_t sum_if_known(int64_t first, int64_t second) {
  return first == kUnknown ? kUnknown : sum(first, second);
}

// Caches are buffers where the input `length` says how many of their tokens are past ones.
Attention with_past(const Node& node, Dims queries, Dims values, size_t past, size_t length) {
  const bool has_buffers = node.has_input(past) && node.has_input(length);
  const int64_t held = past_tokens(node, past);
  const int64_t tokens =
      sum_if_known(has_buffers ? scalar_if_known(node, length) : held, values[2]);
  return {std::move(queries), std::move(values), tokens, has_buffers ? held : tokens, past};
}

Attention standard_attention(const Node& node) {
  Attention call = with_past(node, by_heads(node.sizes(0), node.integer("q_num_heads", 1)),
                             by_heads(node.sizes(2), node.integer("kv_num_heads", 1)), 4, kNoInput);
  call.mask = 3;
  call.padding = 6;
  call.is_causal = node.integer("is_causal", 0) != 0;
  return call;
}

Attention multi_head_attention(const Node& node) {
  const int64_t heads = node.integer("num_heads", 1);
  // Values may be packed with the keys or the queries.
  const size_t keys = node.has_input(1) ? 1 : 0;
  const size_t values = node.has_input(2) ? 2 : keys;
  Attention call =
      with_past(node, by_heads(node.sizes(0), heads), by_heads(node.sizes(values), heads), 6, 8);
  call.holders = {0, keys, values};
  call.padding = 4;
  call.mask = 5;
  call.is_causal = node.integer("unidirectional", 0) != 0;
  return call;
}

// Its weights project the input to queries, keys and values.
Attention projecting_attention(const Node& node) {
  const bool is_quantised = node.op == "QAttention";
  Dims sizes = node.integers("qkv_hidden_sizes");
  if (sizes.empty()) sizes = {node.sizes(1)[from_front(1, node.sizes(1).size())] / 3};
  const auto projected = [&](int64_t size) {
    return by_heads(with_size(node.sizes(0), -1, size), node.integer("num_heads", 1));
  };
  Attention call = with_past(node, projected(sizes.front()), projected(sizes.back()),
                             is_quantised ? 8 : 4, is_quantised ? kNoInput : 6);
  call.holders.fill(kNoInput);
  call.padding = is_quantised ? 5 : 3;
  call.mask = is_quantised ? kNoInput : 5;
  call.is_causal = node.integer("unidirectional", 0) != 0;
  return call;
}

Attention group_query_attention(const Node& node) {
  constexpr size_t kPastKey = 3;
  constexpr size_t kTotalLength = 6;
  const int64_t heads = node.integer("num_heads", 1);
  const int64_t groups = node.integer("kv_num_heads", 1);
  // Keys and values may be packed with the queries, as further heads.
  const int64_t all_heads = node.has_input(1) ? heads : sum(heads, product(2, groups));
  const Dims queries = with_size(by_heads(node.sizes(0), all_heads), 1, heads);
  const int64_t past = past_tokens(node, kPastKey);
  const int64_t tokens = scalar_if_known(node, kTotalLength);
  const int64_t cached = past == kUnknown || tokens == kUnknown ? kUnknown : std::max(past, tokens);
  Attention call{queries, with_size(queries, 1, groups), tokens, cached, kPastKey};
  if (!node.has_input(1)) call.holders.fill(0);
  call.mask = 10;
  call.is_causal = true;
  return call;
}

bool projects(const Node& node) {
  return node.domain == "com.microsoft" && node.is({"Attention", "QAttention"});
}

std::optional<Attention> attention_in(const Node& node) {
  if (node.domain.empty() && node.op == "Attention") return standard_attention(node);
  if (node.domain != "com.microsoft") return std::nullopt;
  if (projects(node)) return projecting_attention(node);
  if (node.op == "MultiHeadAttention") return multi_head_attention(node);
  if (node.op == "GroupQueryAttention") return group_query_attention(node);
  return std::nullopt;
}

// The bias is real even where the input is quantised.
int32_t type_of_result(const Node& node) {
  return node.input(node.op == "QAttention" ? 2 : 0).type;
}

// A view by heads of the input that holds a tensor, or a dense one where the node makes it.
TensorSpec view_by_heads(const Node& node, size_t holder, const Dims& shape) {
  TensorSpec spec = Value{type_of_result(node), shape}.spec();
  if (holder == kNoInput || node.sizes(holder).size() == 4) return spec;
  const Dims& held = node.sizes(holder);
  if (held.size() < 3) throw Unsupported("an input has too few axes");
  if (!checked_element_count(held)) throw Unsupported(harness::kPastLimits);
  const Dims strides = row_major_strides(held);
  spec.strides = {strides[0], held.size() == 3 ? shape[3] : strides[2], strides[1], 1};
  return spec;
}

// The node's new keys or values, or the cache to which it has added them.
TensorSpec attended_view(const Node& node, const Attention& call, size_t holder, int64_t size) {
  const Dims shape{call.values[0], call.values[1], call.attended, size};
  if (call.attended == call.values[2]) return view_by_heads(node, holder, shape);
  TensorSpec spec = view_by_heads(node, kNoInput, shape);
  const Dims buffer = with_size(shape, 2, std::max(call.cached, call.attended));
  if (!checked_element_count(buffer)) throw Unsupported(harness::kPastLimits);
  spec.strides = row_major_strides(buffer);
  return spec;
}

// One mask stands for both the node's own and its padding.
std::optional<TensorSpec> mask_of(const Node& node, const Attention& call, DType dtype) {
  if (!node.has_input(call.mask) && !node.has_input(call.padding)) return std::nullopt;
  TensorSpec mask{DType::boolean, Dims{}};
  Dims& shape = *mask.shape;
  if (node.has_input(call.mask)) {
    shape = node.sizes(call.mask);
    if (node.input(call.mask).type != onnx::TensorProto::BOOL) mask.dtype = dtype;
    // ONNX pads a shorter one.
    if (!shape.empty() && shape.back() != 1) shape.back() = call.attended;
  }
  if (!node.has_input(call.padding)) return mask;
  if (shape.size() < 4) shape.insert(shape.begin(), 4 - shape.size(), 1);
  // Lengths, or a flag for each key, or one for each query and key.
  shape[0] = call.queries[0];
  if (node.sizes(call.padding).size() > 2) shape[2] = call.queries[2];
  shape[3] = call.attended;
  return mask;
}

// A query's position is its index after the past tokens.
std::string causal_corner(const Attention& call) {
  if (call.attended == call.values[2]) return "UPPER_LEFT";
  if (call.queries[2] == call.values[2]) return "LOWER_RIGHT";
  throw Unsupported("its causal mask starts at neither corner");
}

void refuse_other_softmaxes(const Node& node, const Attention& call) {
  constexpr size_t kHeadSink = 11;
  if (node.integer("smooth_softmax", 0) > 0 || node.has_input(kHeadSink))
    throw Unsupported("its softmax has a further term");
  const int32_t cache = node.has_input(call.past) ? node.input(call.past).type : 0;
  if (cache == onnx::TensorProto::INT8 || cache == onnx::TensorProto::UINT8)
    throw Unsupported("its cache is quantised");
}

}  // namespace

// The result, the caches of keys and of values, and the scores.
std::optional<std::vector<Value>> attention_outputs(const Node& node) {
  const std::optional<Attention> call = attention_in(node);
  if (!call) return std::nullopt;
  const Dims& queries = call->queries;
  const Dims& values = call->values;
  const int32_t type = type_of_result(node);
  std::vector<Value> outputs{
      {type, node.sizes(0).size() == 4
                 ? with_size(queries, 3, values[3])
                 : Dims{queries[0], queries[2], product(queries[1], values[3])}}};
  if (projects(node)) return outputs;
  for (size_t i = call->past; i < call->past + 2; ++i) {
    // A past cache may be quantised, and so have another type and size than the new tokens.
    Value cache{type, i == call->past ? with_size(values, 3, queries[3]) : values};
    if (node.has_input(i)) cache = {node.input(i).type, node.input(i).shape};
    if (cache.shape) cache.shape = with_size(*cache.shape, 2, call->cached);
    outputs.push_back(cache);
  }
  outputs.push_back({type, with_size(queries, 3, call->attended)});
  return outputs;
}

std::optional<Translation> translate_attention(const Node& node) {
  std::optional<Attention> found = attention_in(node);
  if (!found) return std::nullopt;
  Attention& call = *found;
  refuse_other_softmaxes(node, call);
  if (call.attended == kUnknown) {
    // Only a run tells how full the caches are, and they may be full.
    const int64_t past = past_tokens(node, call.past);
    if (past == kUnknown) throw UnknownShape("an input's shape is unknown");
    call.attended = call.cached == kUnknown ? sum(past, call.values[2]) : call.cached;
  }

  Case test{"attention",
            {},
            {{view_by_heads(node, call.holders[0], call.queries)},
             {attended_view(node, call, call.holders[1], call.queries[3])},
             {attended_view(node, call, call.holders[2], call.values[3])}}};
  if (const std::optional<TensorSpec> mask = mask_of(node, call, test.dtype()))
    test.inputs.push_back({*mask});
  for (const char* name : {"scale", "softcap"}) {
    if (node.real(name, 0) != 0) test.attrs[name] = node.real(name, 0);
  }
  if (call.is_causal) test.attrs["causal"] = causal_corner(call);
  if (const int64_t window = node.integer("local_window_size", 0); window > 0)
    test.attrs["window"] = window;

  Translation translation{{test}};
  if (projects(node)) translation.left_out.insert("the projection");
  if (node.op == "MultiHeadAttention" && node.has_input(3))
    translation.left_out.insert(harness::kBiasPart);
  if (node.integer("do_rotary", 0) != 0) translation.left_out.insert("the rotary embedding");
  return translation;
}

}  // namespace opjury::onnx_import
