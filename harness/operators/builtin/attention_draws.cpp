#include "harness/operators/builtin/attention_cases.h"
#include "oracles/composed/attention.h"

namespace opjury::harness {
namespace {

using composed::AttentionCall;

void draw_lengths(Choices& choices, AttentionCall& call) {
  const int64_t roll = choices.between(0, 99);
  call.queries = choices.between(1, 6);
  call.keys = choices.between(1, 9);
  if (roll < 36) {
    if (choices.chance(30)) call.queries = call.keys;
  } else if (roll < 68) {
    // Around the tiles of both loops.
    call.keys = choices.edge_size(choices.chance(30) ? 256 : 64);
    if (choices.chance(70)) call.queries = choices.chance(40) ? call.keys : choices.edge_size(128);
  } else if (roll < 75) {
    // Several tiles both ways, as when a chunk of a prompt follows keys that are in the cache.
    call.queries = choices.pick({64, 128, 128}) + choices.between(0, 40);
    call.keys = call.queries + (choices.chance(25) ? 0 : choices.between(-40, 100));
  } else if (roll < 87) {
    call.queries = 1;
    call.keys = choices.edge_size(512);
  } else if (roll < 95) {
    call.queries = choices.between(1, 2);
    call.keys = draw_past_block(choices);
  } else {
    call.queries = choices.chance(65) ? draw_past_block(choices) : choices.edge_size(512);
  }
}

void draw_attention_mask(Choices& choices, DType dtype, const AttentionCall& call, Case& test) {
  Dims shape{call.batch, call.heads, call.queries, call.keys};
  const std::array percents{40, 55, 35, 5};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (choices.chance(percents.at(axis))) shape[axis] = 1;
  }
  shape.erase(shape.begin(), shape.begin() + choices.pick({0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 3, 4}));
  add_input(test, choices.chance(50) ? dtype : DType::boolean, shape);
}

void write_attention(Choices& choices, DType dtype, const AttentionCall& call, Case& test) {
  add_input(test, dtype, {call.batch, call.heads, call.queries, call.depth});
  add_input(test, dtype, {call.batch, call.key_heads, call.keys, call.depth});
  add_input(test, dtype, {call.batch, call.key_heads, call.keys, call.value_depth});
  if (choices.chance(30))
    test.attrs["scale"] =
        choices.pick<Attribute>({int64_t{1}, 0.125, 0.5, 0.3, 0.0883, int64_t{2}, 0.01, -0.25});
  if (choices.chance(15))
    test.attrs["softcap"] =
        choices.pick<Attribute>({0.5, 1.5, int64_t{2}, int64_t{5}, int64_t{30}, int64_t{50}});
  const bool is_causal = choices.chance(55);
  // With more queries than keys, the first of LOWER_RIGHT see nothing.
  const bool is_lower = choices.chance(call.queries > call.keys ? 15 : 55);
  const std::string causal = choices.spelling(!is_causal ? "NONE"
                                              : is_lower ? "LOWER_RIGHT"
                                                         : "UPPER_LEFT");
  choices.write(test.attrs, "causal", causal, !is_causal);
  if (is_causal && choices.chance(call.queries > call.keys ? 10 : 35)) {
    test.attrs["window"] = choices.chance(30) ? choices.edge_size(std::max<int64_t>(call.keys, 4))
                                              : choices.between(1, call.keys + 1);
  }
  if (choices.chance(40)) draw_attention_mask(choices, dtype, call, test);
}

// A narrow head or two, so that it can afford large tiles both ways, or several queries on keys
// that a kernel splits.
void draw_long_prompt(Choices& choices, DType dtype, Case& test) {
  const bool is_chunk = choices.chance(45);
  const int64_t queries = is_chunk ? choices.between(3, 17)
                                   : choices.pick({256, 256, 256, 512}) + choices.between(1, 40);
  const int64_t keys = is_chunk ? draw_past_block(choices)
                                : queries + (choices.chance(50) ? 0 : choices.between(1, 100));
  const int64_t depth = choices.pick({2, 4, 8});
  write_attention(choices, dtype, {1, choices.chance(20) ? 2 : 1, 1, queries, keys, depth, depth},
                  test);
}

}  // namespace

void draw_attention(Choices& choices, DType dtype, Case& test) {
  AttentionCall call{};
  draw_lengths(choices, call);
  // Long calls keep their other sizes small, so that they stay cheap enough to be drawn.
  const bool is_long = call.queries * call.keys > 1000;
  const int percent = is_long ? 15 : 50;
  call.batch = choices.chance(percent) ? choices.pick({2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 5, 0}) : 1;
  call.key_heads = choices.chance(percent) ? choices.pick({2, 2, 3, 4}) : 1;
  // For one query, kernels make a tile of the heads that share their keys.
  const int64_t group = call.queries == 1 && choices.chance(30) ? choices.edge_size(32)
                                                                : choices.pick({2, 2, 2, 3, 4, 7});
  call.heads = call.key_heads * (choices.chance(percent) ? group : 1);
  const auto draw_depth = [&]() -> int64_t {
    // Real heads that fill no power of two.
    if (!is_long && choices.chance(4))
      return choices.pick({40, 48, 72, 80, 80, 96, 96, 112, 160, 192});
    return choices.chance(percent) ? choices.edge_size(choices.chance(25) ? 256 : 32)
                                   : choices.pick({1, 2, 3, 4, 4, 8, 8});
  };
  call.depth = draw_depth();
  call.value_depth = choices.chance(35) ? draw_depth() : call.depth;
  write_attention(choices, dtype, call, test);
}

void draw_attention_layer(Choices& choices, DType dtype, Case& test) {
  if (choices.chance(40)) return draw_long_prompt(choices, dtype, test);
  // H, Hkv, D and Dv of public models.
  constexpr std::array<int64_t, 4> kHeads[] = {
      {12, 12, 64, 64}, {6, 6, 64, 64},    {8, 8, 40, 40},    {16, 16, 72, 72},
      {14, 2, 64, 64},  {32, 8, 128, 128}, {28, 4, 128, 128}, {8, 1, 256, 256},
      {8, 4, 256, 256}, {32, 32, 96, 96},  {16, 16, 192, 128}};
  const auto [heads, key_heads, depth, value_depth] = choices.pick(kHeads);
  const bool is_decoding = choices.chance(50);
  const int64_t keys =
      is_decoding ? choices.between(33, 1100) : choices.pick({16, 23, 32, 49, 64, 77});
  write_attention(choices, dtype,
                  {1, heads, key_heads, is_decoding ? 1 : keys, keys, depth, value_depth}, test);
}

}  // namespace opjury::harness
