#include "oracles/onednn/onednn.h"

#include <algorithm>

#include "oracles/onednn/cost.h"
#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

struct Operator {
  std::string_view name;
  Translate* translate;
  // Beyond `strided` and `plain`, which every operator has.
  std::vector<Form> usual_forms{};
  std::vector<Form> rare_forms{};
  enum Kind : uint8_t { usual, quantised, two_halves } kind = usual;
};

const std::vector<Operator>& operators() {
  static const std::vector<Form> blocked{Form::blocked8, Form::blocked16};
  static const std::vector<Operator> table {
    {"conv", translate_conv, {Form::reordered}, {Form::winograd}},
        {"conv_transpose", translate_conv_transpose, {Form::reordered}},
        {"max_pool", translate_max_pool, {}, blocked},
        {"avg_pool", translate_avg_pool, {}, blocked},
        {"adaptive_avg_pool", translate_adaptive_avg_pool}, {"concat", translate_concat},
        {"stack", translate_stack}, {"gemm", translate_gemm, {}, {Form::packed}},
        {"dot", translate_dot}, {"activation", translate_activation}, {"abs", translate_abs},
        {"reduce_max", translate_reduce_max}, {"reduce_min", translate_reduce_min},
        {"matmul", translate_matmul, {}, {Form::packed}},
        {"softmax", translate_softmax, {}, blocked}, {"layer_norm", translate_layer_norm},
        {"qlinear_conv", translate_qlinear_conv, {Form::reordered}, {}, Operator::quantised},
        {"qlinear_matmul", translate_qlinear_matmul, {}, {Form::packed}, Operator::quantised},
        {"conv_grad",
         translate_conv_grad,
         {Form::reordered},
         {Form::winograd},
         Operator::two_halves},
        {"conv_transpose_grad",
         translate_conv_transpose_grad,
         {Form::reordered},
         {},
         Operator::two_halves},
        {"max_pool_grad", translate_max_pool_grad, {}, blocked},
        {"avg_pool_grad", translate_avg_pool_grad, {}, blocked},
        {"adaptive_avg_pool_grad", translate_adaptive_avg_pool_grad},
        {"matmul_grad", translate_matmul_grad, {}, {}, Operator::two_halves},
        {"softmax_grad", translate_softmax_grad, {}, blocked},
        {"layer_norm_grad", translate_layer_norm_grad},
#if OPJURY_ONEDNN_HAS_RMS_NORM
        {"rms_norm", translate_rms_norm}, {"rms_norm_grad", translate_rms_norm_grad},
#endif
  };
  return table;
}

const Operator& operator_of(const Call& call) {
  const auto found = std::ranges::find(operators(), call.op, &Operator::name);
  if (found == operators().end()) throw Unsupported("opjury has no oneDNN form of " + call.op);
  return *found;
}

std::vector<Form> forms_of(const Call& call, bool exhaustive) {
  const Operator& entry = operator_of(call);
  // A model's layer is judged as a framework would run it. Code generation is most of the cost.
  const bool has_strides = std::ranges::any_of(
      call.inputs, [](const TensorSpec& input) { return !input.strides.empty(); });
  if (!exhaustive && !has_strides && !entry.usual_forms.empty())
    return {entry.usual_forms.begin(), entry.usual_forms.end()};
  std::vector<Form> forms{Form::strided, Form::plain};
  forms.insert(forms.end(), entry.usual_forms.begin(), entry.usual_forms.end());
  if (exhaustive) forms.insert(forms.end(), entry.rare_forms.begin(), entry.rare_forms.end());
  return forms;
}

// Adds what one form has that the earlier ones did not.
void add_offers(const BoundCall& bound, const Method& way, bool exhaustive,
                std::vector<Offer>& found) {
  const Form form = way.form;
  const Primitive primitive = Translation(bound, form, way.for_weights).primitive();
  const bool is_quantised = !quantisation_of(primitive).lists.empty();
  std::vector<std::string> names;
  for (const auto& description :
       describe(primitive, {.exhaustive = exhaustive, .takes_scratchpad = true})) {
    const std::string name = implementation_name(*description);
    const Offer offer{{form, name, std::ranges::count(names, name), way.for_weights,
                       is_quantised && saturates(name)},
                      description};
    names.push_back(name);
    const bool is_reference = is_reference_code(name);
    // Reference code treats all layouts alike, so one form of it is enough.
    const bool is_repeat = std::ranges::any_of(found, [&](const Offer& earlier) {
      return earlier.method.form != form && earlier.method.implementation == name &&
             (is_reference || have_same_layouts(primitive, *earlier.description, *description));
    });
    if (!is_repeat) found.push_back(offer);
  }
}

std::vector<Offer> offers_for_half(const BoundCall& bound, bool for_weights, bool exhaustive) {
  const Primitive as_given = Translation(bound, Form::strided, for_weights).primitive();
  require_affordable(as_given);
  exhaustive = exhaustive && is_quick_to_generate(as_given);
  std::vector<Offer> found;
  std::string first_refusal;
  for (Form form : forms_of(bound.check.call, exhaustive)) {
    try {
      add_offers(bound, {.form = form, .for_weights = for_weights}, exhaustive, found);
    } catch (const Unsupported& refusal) {
      if (first_refusal.empty()) first_refusal = refusal.what();
    }
  }
  if (found.empty()) throw Unsupported(first_refusal);

  // Reference code takes tens of nanoseconds a step. On a large call it is the last resort.
  const auto is_reference = [](const Offer& offer) {
    return is_reference_code(offer.method.implementation);
  };
  if (!std::ranges::all_of(found, is_reference) && !is_quick_in_reference_code(as_given)) {
    std::erase_if(found, is_reference);
  }
  return found;
}

void require_no_saturation(const Primitive& primitive, const Description& description) {
  if (quantisation_of(primitive).has_wide_weights && saturates(implementation_name(description)))
    throw Unsupported("without VNNI, oneDNN is exact only on weights of 7 bits");
}

}  // namespace

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const Operator& entry : operators()) names.push_back(entry.name);
  return names;
}

void translate(Translation& translation) {
  operator_of(translation.check.call).translate(translation);
}

std::vector<bool> halves_of(const Call& call) {
  if (operator_of(call).kind == Operator::two_halves) return {false, true};
  return {false};
}

std::vector<double> deciding_values(const BoundCall& bound) {
  std::vector<double> all;
  if (operator_of(bound.check.call).kind != Operator::quantised) return all;
  for (const Tensor& input : bound.inputs.subspan(1)) {
    const Values values = read_values(input);
    for (int64_t i = 0; i < values.size(); ++i) all.push_back(values.number(i));
  }
  return all;
}

std::vector<Offer> offers(const BoundCall& bound, bool exhaustive) {
  require_within_contract(bound);
  const BoundCall unguarded{bound.check, bound.inputs, bound.outputs};
  const std::vector<bool> halves = halves_of(bound.check.call);
  std::vector<Offer> found;
  for (const bool for_weights : halves) {
    std::shared_ptr<const Description> rest;
    for (Offer& offer : offers_for_half(unguarded, for_weights, exhaustive)) {
      if (halves.size() > 1 && !rest)
        rest = Translation(unguarded, Form::oracle, !for_weights).usual_description();
      found.push_back({std::move(offer.method), offer.description, rest});
    }
  }
  return found;
}

std::vector<std::string> run(const BoundCall& bound, const Offer& offer) {
  require_within_contract(bound);
  const Method& method = offer.method;
  if (offer.rest) {
    Translation({bound.check, bound.inputs, bound.outputs}, Form::oracle, !method.for_weights)
        .finish (*offer.rest)();
  }
  Translation translation(bound, method.form, method.for_weights);
  require_no_saturation(translation.primitive(), *offer.description);
  require_affordable_to_create(translation.primitive(), method.implementation);
  const auto is_refused = [](const Tensor& tensor) {
    return tensor.size() > 1 && !takes_strides(tensor);
  };
  if (std::ranges::any_of(bound.inputs, is_refused) ||
      std::ranges::any_of(bound.outputs, is_refused))
    translation.rewritings.emplace_back("a strided tensor copied");
  translation.finish (*offer.description)();
  return std::move(translation.rewritings);
}

std::function<void()> prepare(const BoundCall& bound, Form form) {
  // oneDNN's rule for an empty output is to do nothing, whatever the dtype.
  const auto is_empty = [](const Tensor& output) { return output.size() == 0; };
  if (form == Form::oracle && std::ranges::all_of(bound.outputs, is_empty)) return [] {};
  std::vector<Step> steps;
  for (const bool for_weights : halves_of(bound.check.call)) {
    Translation translation(bound, form, for_weights);
    require_affordable(translation.primitive());
    const auto description = translation.usual_description();
    require_no_saturation(translation.primitive(), *description);
    steps.push_back(translation.finish(*description));
  }
  return in_turn(std::move(steps));
}

}  // namespace opjury::onednn
