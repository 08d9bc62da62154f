// oneDNN's softmax, layer normalisation and attention.

#include <fmt/core.h>

#include "harness/sources/import/matmul.h"
#include "harness/sources/import/primitive_cases.h"

namespace opjury::harness {

Translation translate_softmax(const Primitive& primitive) {
  const std::string_view algorithm = algorithm_of(primitive, "softmax_", "softmax");
  require_one_of("algorithm", algorithm,
                 {"softmax", "accurate", "accurate_inf_as_zero", "logsoftmax", "log"});
  Dims shape = shapes_in(primitive.descriptor)[0];
  if (primitive.batch > 0) shape[0] = primitive.batch;
  // A list of axes may serve problems of several ranks.
  if (primitive.axis >= std::ssize(shape)) throw Unsupported("it has no such axis");
  Case test{"softmax",
            {{"axis", primitive.axis}, {"log", algorithm.starts_with("log")}},
            {{spec_in(primitive.sources[0], shape)}}};
  set_destination(primitive, test);
  return {{test}};
}

Translation translate_norm(const Primitive& primitive) {
  const std::string flags = primitive.flags == "none" ? "" : primitive.flags;
  if (flags.find_first_not_of("gchms") != std::string::npos)
    throw BadInput(fmt::format("unknown flags '{:.60}'; each is one of G, C, H, M and S", flags));
  const auto has = [&](const char* any) { return flags.find_first_of(any) != std::string::npos; };
  const Dims shape = shapes_in(primitive.descriptor)[0];
  Translation call{{{has("m") ? "rms_norm" : "layer_norm"}}};
  Case& test = call.cases[0];
  test.inputs = {{spec_in(primitive.sources[0], shape)}};
  if (has("g")) throw Unsupported("it is given its mean and variance");
  if (shape.back() == 0) throw Unsupported("its rows are empty");
  if (primitive.epsilon == 0) throw Unsupported("its epsilon is 0");
  if (primitive.epsilon) test.attrs["epsilon"] = *primitive.epsilon;
  // C is a scale, H a shift, and version 2's S both. Our bias comes only after a scale.
  const size_t parameters = has("hs") && !has("m") ? 2 : has("cs") ? 1 : 0;
  test.inputs.resize(1 + parameters, {{test.dtype(), Dims{shape.back()}}});
  if (has("hs") && has("m")) call.left_out.insert(kBiasPart);
  set_destination(primitive, test);
  return call;
}

// Its keys are [B, Hkv, D, S].
Translation translate_attention(const Primitive& primitive) {
  const std::string& mask = primitive.mask;
  require_one_of(
      "mask", mask,
      {"none", "buffer", "buffer_1d", "buffer_2d", "causal_top_left", "causal_bottom_right"});
  std::vector<Dims> shapes = shapes_in(primitive.descriptor);
  if (shapes.size() != 3) throw BadInput("an attention's descriptor has three shapes, as Q:K:V");
  for (Dims& shape : shapes) {
    if (shape.size() != 4) throw Unsupported("its tensors are not 4-D");
    if (primitive.batch > 0) shape[0] = primitive.batch;
  }
  Case test{"attention",
            {},
            {{spec_in(primitive.sources[0], shapes[0])},
             {weights_of(primitive, shapes[1])},
             {spec_in(primitive.values, shapes[2])}}};
  if (primitive.values.dtype() != test.dtype())
    throw Unsupported("the queries and the values differ in type");
  if (shapes[1][0] != shapes[0][0] && shapes[1][0] == 1)
    throw Unsupported("its batch shares its keys");
  swap_axes(test.inputs[1].spec, 2, 3);
  if (mask.starts_with("causal"))
    test.attrs["causal"] = std::string(mask.ends_with("left") ? "UPPER_LEFT" : "LOWER_RIGHT");
  if (mask.starts_with("buffer")) {
    Dims scores{shapes[0][0], shapes[0][1], shapes[0][2], shapes[1][3]};
    std::fill_n(scores.begin(), mask == "buffer" ? 0 : mask == "buffer_2d" ? 2 : 3, 1);
    test.inputs.push_back({{test.dtype(), scores}});
  }
  set_destination(primitive, test);
  return {{test}};
}

}  // namespace opjury::harness
