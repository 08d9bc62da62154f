#include "oracles/naive/quantised.h"

#include "harness/operators/builtin/derived.h"
#include "harness/operators/builtin/quantised_fill.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

using naive::Quantised;

constexpr std::array<size_t, 3> kProductPlaces{Quantised::x, Quantised::w, Quantised::bias};
constexpr const char* kChannelRule =
    "the weights' scale and zero point are both scalars, or both have one for each channel";

std::vector<Input> product_inputs(const Case& test) {
  std::vector<Input> inputs;
  for (size_t place : kProductPlaces) {
    if (place < test.inputs.size()) inputs.emplace_back(test.inputs[place]).spec.dtype = DType::f32;
  }
  return inputs;
}

void put_product_back(Case& test, std::vector<Input> product) {
  for (size_t i = 0; i < product.size(); ++i) {
    Input& own = test.inputs.at(kProductPlaces.at(i));
    product[i].spec.dtype = own.spec.dtype;
    own = std::move(product[i]);
  }
}

bool is_per_channel(const Case& test) { return rank_of(test, Quantised::w_scale) == 1; }

void fit_channel_lists(int64_t w_axis, Case& test, const Case& product) {
  const int64_t rank = rank_of(product, 1);
  if (rank == 0) return;
  const int64_t channels = product.shape(1)[(w_axis + rank) % rank];
  for (size_t input : {Quantised::w_scale, Quantised::w_zero}) {
    if (rank_of(test, input) == 1 && test.shape(input)[0] != channels)
      resize_axis(test.inputs[input], 0, channels);
  }
}

DType other_sign(DType dtype) { return dtype == DType::u8 ? DType::i8 : DType::u8; }

void add_quantised_inputs(int64_t w_axis, Choices& choices, DType dtype, Case& test,
                          const Case& product) {
  // Most libraries take signed weights, and give the input's dtype.
  const DType weights = choices.chance(30) ? DType::u8 : DType::i8;
  const DType result = choices.chance(25) ? other_sign(dtype) : dtype;
  const Dims list(choices.chance(45) ? 1 : 0);
  test.inputs = {{{dtype, product.shape(0)}},   {{DType::f32, Dims{}}}, {{dtype, Dims{}}},
                 {{weights, product.shape(1)}}, {{DType::f32, list}},   {{weights, list}},
                 {{DType::f32, Dims{}}},        {{result, Dims{}}}};
  if (product.inputs.size() > 2) add_input(test, DType::i32, product.shape(2));
  fit_channel_lists(w_axis, test, product);
}

void set_dtypes(Case& test, std::initializer_list<size_t> inputs, DType dtype) {
  for (size_t input : inputs) {
    test.inputs[input].spec.dtype = dtype;
    test.inputs[input].data.reset();
  }
}

Breaker not_scalar(const char* rule, size_t scale) {
  return always(rule, [=](Choices& choices, Case& test) {
    Dims& shape = test.shape(scale + choices.below(2));
    shape = {choices.pick({1, 1, 2})};
  });
}

void break_channel_lists(Choices& choices, Case& test) {
  Dims& scales = test.shape(Quantised::w_scale);
  if (is_per_channel(test) && choices.chance(60)) {
    nudge(choices, scales[0]);
    test.shape(Quantised::w_zero) = scales;
  } else {
    test.shape(Quantised::w_scale + choices.below(2)) = is_per_channel(test) ? Dims{} : Dims{1};
  }
}

bool break_scale_sign(Choices& choices, Case& test) {
  Input& input =
      test.inputs[choices.pick({Quantised::x_scale, Quantised::w_scale, Quantised::y_scale})];
  Values scales(DType::f32, *input.spec.shape);
  if (scales.size() == 0) return false;
  std::ranges::fill(scales.reals, 0.5);
  const double bad = choices.pick({0.0, -0.5});
  scales.reals[choices.below(scales.size())] = bad;
  input.data = scales;
  return true;
}

std::vector<Breaker> quantised_breakers(const Signature& signature) {
  std::vector<Breaker> breakers{
      not_scalar("the first input's scale and zero point are scalars", Quantised::x_scale),
      not_scalar("Y's scale and zero point are scalars", Quantised::y_scale),
      always(kChannelRule, break_channel_lists),
      {"scales are positive", break_scale_sign}};
  for (size_t input = 1; input < signature.inputs.size(); ++input) {
    const Operand& operand = signature.inputs[input];
    if (operand.type == 0) continue;
    breakers.push_back({signature.dtype_rule(operand), [=](Choices&, Case& test) {
                          if (input < test.inputs.size()) set_dtypes(test, {input}, DType::f16);
                          return input < test.inputs.size();
                        }});
  }
  breakers.push_back(
      always(signature.inputs[Quantised::w_zero].same_dtype_rule(), [](Choices&, Case& test) {
        set_dtypes(test, {Quantised::w_zero}, other_sign(test.inputs[Quantised::w].spec.dtype));
      }));
  return breakers;
}

bool has_other_sign(const Case& test, size_t input) {
  return test.inputs[input].spec.dtype != test.dtype();
}

struct QuantisedFeature {
  const char* name;
  bool (*holds)(const Case& test);
};
constexpr QuantisedFeature kQuantisedFeatures[] = {
    {"a scale for each channel", is_per_channel},
    {"weights of the other sign",
     [](const Case& test) { return has_other_sign(test, Quantised::w); }},
    {"Y of the other sign",
     [](const Case& test) { return has_other_sign(test, Quantised::y_zero); }}};

void add_quantised_features(OwnFeatures& features) {
  features.of_call = [of_product = features.of_call](const Case& test) {
    std::vector<Feature> found = of_product(test);
    for (const auto& [name, holds] : kQuantisedFeatures) {
      if (holds(test)) found.push_back({name});
    }
    return found;
  };
  for (const QuantisedFeature& feature : kQuantisedFeatures) {
    features.counted.push_back(
        {feature.name, [=](const CallFacts& facts) { return feature.holds(facts.test); }});
  }
}

std::vector<Case> simpler_quantised_forms(const OfCase<std::vector<Case>>& of_product,
                                          const Case& test) {
  std::vector<Case> forms = of_product(test);
  if (test.inputs.size() <= Quantised::y_zero) return forms;
  set_dtypes(forms.emplace_back(test), {Quantised::w, Quantised::w_zero}, test.dtype());
  set_dtypes(forms.emplace_back(test), {Quantised::y_zero}, test.dtype());
  Case& form = forms.emplace_back(test);
  for (size_t input : {Quantised::w_scale, Quantised::w_zero}) {
    if (rank_of(form, input) > 0) drop_axis(form.inputs[input], 0);
  }
  return forms;
}

// Six scales and zero points would crowd out the rest.
std::string quantised_line(const Case& test) {
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec) || !outputs_if_valid(test))
    return case_line(test);
  Case shown{test.op, test.attrs};
  shown.out = test.out;
  for (size_t input = 0; input < test.inputs.size(); ++input) {
    if (rank_of(test, input) > 0) shown.inputs.push_back(test.inputs[input]);
  }
  return case_line(shown) + " to " +
         std::string(name_of(test.inputs[Quantised::y_zero].spec.dtype));
}

Signature quantised_signature(Signature signature) {
  constexpr DTypeSet kBytes{DType::u8, DType::i8};
  enum Type : uint8_t { of_data, of_scales, of_weights, of_result, of_bias };
  const std::vector<Operand> product = signature.inputs;
  const auto add_parameters = [&](const std::string& tensor, Type type) {
    const std::string prefix = lowercase(tensor);
    append(signature.inputs, {{prefix + "_scale", Operand::scale, Operand::one, of_scales},
                              {prefix + "_zero_point", Operand::zero_point, Operand::one, type}});
  };
  signature.name = "qlinear_" + signature.name;
  signature.dtypes = {kBytes, {DType::f32}, kBytes, kBytes, {DType::i32}};
  signature.inputs = {product[0]};
  add_parameters(product[0].name, of_data);
  signature.inputs.push_back({product[1].name, Operand::weights, Operand::one, of_weights});
  add_parameters(product[1].name, of_weights);
  add_parameters("Y", of_result);
  if (product.size() > 2) signature.inputs.emplace_back(product[2]).type = of_bias;
  return signature;
}

Operator quantised_operator(const Operator& base, const Quantised& definition) {
  Operator op = derived_operator(
      base, quantised_signature(base.signature), naive::quantised_oracle(definition),
      {product_inputs, put_product_back, [](size_t input) { return kProductPlaces.at(input); },
       std::bind_front(fit_channel_lists, definition.w_axis),
       std::bind_front(add_quantised_inputs, definition.w_axis)});
  append(op.drawing.breakers, quantised_breakers(op.signature));
  op.drawing.adapt_fill = std::bind_front(fill_quantised, definition.w_axis);
  op.editing.simpler_forms = std::bind_front(simpler_quantised_forms, op.editing.simpler_forms);
  // Only the first input of such a call can have a batch, since its scale comes next.
  op.editing.batched_inputs = [of_product = op.editing.batched_inputs](const Case& test) {
    return of_product(test) == 1 ? 1 : 0;
  };
  add_quantised_features(op.features);
  op.line = quantised_line;
  return op;
}

}  // namespace

Operator qlinear_conv_operator(const Operator& conv) {
  Operator op = quantised_operator(conv, {conv.oracle, 0, [](const naive::Checker& check) {
                                            return naive::conv_geometry(check).batched ? 1 : 0;
                                          }});
  op.editing.further_input = [](const Case& test) {
    return Input{{DType::i32, Dims{test.shape(Quantised::w)[0]}}};
  };
  return op;
}

Operator qlinear_matmul_operator(const Operator& matmul) {
  return quantised_operator(matmul, {matmul.oracle, -1, [](const naive::Checker&) { return -1; }});
}

}  // namespace opjury::harness
