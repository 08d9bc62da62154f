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
};

const std::vector<Operator>& operators() {
  static const std::vector<Operator> table{
      {"conv", translate_conv, {Form::reordered}, {Form::winograd}},
      {"conv_transpose", translate_conv_transpose, {Form::reordered}},
      {"max_pool", translate_max_pool, {}, {Form::blocked8, Form::blocked16}},
      {"avg_pool", translate_avg_pool, {}, {Form::blocked8, Form::blocked16}},
      {"adaptive_avg_pool", translate_adaptive_avg_pool},
      {"concat", translate_concat},
      {"stack", translate_stack},
      {"gemm", translate_gemm, {}, {Form::packed}},
      {"dot", translate_dot},
      {"activation", translate_activation},
      {"abs", translate_abs},
      {"reduce_max", translate_reduce_max},
      {"reduce_min", translate_reduce_min},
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
void add_offers(const BoundCall& bound, Form form, bool exhaustive, std::vector<Offer>& found) {
  const Primitive primitive = Translation(bound, form).primitive();
  std::vector<std::string> names;
  for (const auto& description :
       describe(primitive, {.exhaustive = exhaustive, .takes_scratchpad = true})) {
    const std::string name = implementation_name(*description);
    const Offer offer{{form, name, std::ranges::count(names, name)}, description};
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

}  // namespace

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const Operator& entry : operators()) names.push_back(entry.name);
  return names;
}

void translate(Translation& translation) {
  operator_of(translation.check.call).translate(translation);
}

std::vector<Offer> offers(const BoundCall& bound, bool exhaustive) {
  require_within_contract(bound);
  const BoundCall unguarded{bound.check, bound.inputs, bound.outputs};
  const Primitive as_given = Translation(unguarded, Form::strided).primitive();
  require_affordable(as_given);
  exhaustive = exhaustive && is_quick_to_generate(as_given);
  std::vector<Offer> found;
  std::string first_refusal;
  for (Form form : forms_of(bound.check.call, exhaustive)) {
    try {
      add_offers(unguarded, form, exhaustive, found);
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

std::vector<std::string> run(const BoundCall& bound, const Offer& offer) {
  require_within_contract(bound);
  Translation translation(bound, offer.method.form);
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
  if (form == Form::oracle && bound.outputs[0].size() == 0) return [] {};
  Translation translation(bound, form);
  require_affordable(translation.primitive());
  return translation.finish(*describe(translation.primitive(), {}).front());
}

}  // namespace opjury::onednn
