#include "harness/operators/builtin/derived.h"

namespace opjury::harness {
namespace {

// Turns each part of an operator into the same part of one that is derived from it.
class Derivation {
 public:
  Derivation(Operator base, Embedding embedding)
      : base_(std::move(base)), embedding_(std::move(embedding)) {}

  Case inner(const Case& test) const { return inner_case(base_.name(), embedding_, test); }

  bool settle(Case& test) const {
    embedding_.settle(test, inner(test));
    return true;
  }

  void draw(const Drawing::Draw& own, Choices& choices, DType dtype, Case& test) const {
    Case drawn{base_.name()};
    own(choices, base_.takes(dtype) ? dtype : DType::f32, drawn);
    std::erase_if(drawn.attrs, [&](const auto& attribute) {
      return attribute_spec(test, attribute.first) == nullptr;
    });
    test.attrs = drawn.attrs;
    embedding_.complete(choices, dtype, test, std::move(drawn));
  }

  bool edit(const Editing::Step& step, Choices& choices, Case& test) const {
    Case edited = inner(test);
    if (!step(choices, edited)) return false;
    put_back(std::move(edited), test);
    return std::ranges::all_of(test.attrs, [&](const auto& attribute) {
      return attribute_spec(test, attribute.first) != nullptr;
    });
  }

  std::vector<Extent> extents(const Case& test) const {
    std::vector<Extent> found = base_.editing.extents(inner(test));
    const bool settles = may_settle(test);
    for (Extent& extent : found) {
      for (Site& site : extent.sites) site.input = embedding_.place(site.input);
      if (settles) extent.settle = [this](Case& edited) { return settle(edited); };
    }
    return found;
  }

  std::vector<Case> simpler_forms(const Case& test) const {
    std::vector<Case> forms;
    for (Case& form : base_.editing.simpler_forms(inner(test)))
      put_back(std::move(form), forms.emplace_back(test));
    return forms;
  }

  void resolve(ResolvedAttributes& resolved) const {
    const Case own = inner(resolved.test);
    ResolvedAttributes within{own, resolved.outputs, resolved.is_validated, resolved.values};
    base_.resolve(within);
    resolved.values = std::move(within.values);
  }

 private:
  // Settling would mend a call that breaks only a rule of the derived operator.
  bool may_settle(const Case& test) const {
    return outputs_if_valid(test) || !outputs_if_valid(inner(test));
  }

  void put_back(Case edited, Case& test) const {
    const bool settles = may_settle(test);
    test.attrs = std::move(edited.attrs);
    embedding_.put_back(test, std::move(edited.inputs));
    if (settles) settle(test);
  }

  Operator base_;
  Embedding embedding_;
};

using SharedDerivation = std::shared_ptr<const Derivation>;

template <class Result>
OfCase<Result> on_inner(const SharedDerivation& derivation, const OfCase<Result>& function) {
  return [=](const Case& test) { return function(derivation->inner(test)); };
}

Drawing derived_drawing(const SharedDerivation& derivation, const Drawing& base) {
  Drawing drawing{.small = std::bind_front(&Derivation::draw, derivation, base.small),
                  .weight = base.weight,
                  .room = base.room};
  if (base.layer) drawing.layer = std::bind_front(&Derivation::draw, derivation, *base.layer);
  if (base.late_layer)
    drawing.late_layer = std::bind_front(&Derivation::draw, derivation, *base.late_layer);
  for (const Breaker& breaker : base.breakers) {
    drawing.breakers.push_back(
        {breaker.rule, std::bind_front(&Derivation::edit, derivation, breaker.apply)});
  }
  return drawing;
}

OwnFeatures derived_features(const SharedDerivation& derivation, const Operator& base,
                             const Signature& signature) {
  OwnFeatures features{on_inner(derivation, base.features.of_call), {}, base.features.impossible};
  for (CountedFeature feature : base.features.counted) {
    if (base.signature.find(feature.name) != nullptr && signature.find(feature.name) == nullptr)
      continue;
    feature.holds = [derivation, holds = feature.holds](const CallFacts& facts) {
      return holds({derivation->inner(facts.test), facts.geometry, facts.largest_extent});
    };
    features.counted.push_back(std::move(feature));
  }
  return features;
}

}  // namespace

Case inner_case(const std::string& base, const Embedding& embedding, const Case& test) {
  return {base, test.attrs, embedding.inner_inputs(test), test.fill};
}

Operator derived_operator(const Operator& base, Signature signature, naive::Oracle oracle,
                          const Embedding& embedding) {
  const auto derivation = std::make_shared<const Derivation>(base, embedding);
  Operator op{
      .signature = std::move(signature),
      .oracle = std::move(oracle),
      .drawing = derived_drawing(derivation, base.drawing),
      .editing = {.extents = std::bind_front(&Derivation::extents, derivation),
                  .simpler_forms = std::bind_front(&Derivation::simpler_forms, derivation),
                  .batched_inputs = on_inner(derivation, base.editing.batched_inputs),
                  .step_attribute =
                      std::bind_front(&Derivation::edit, derivation, base.editing.step_attribute),
                  .regroup = std::bind_front(&Derivation::edit, derivation, base.editing.regroup),
                  .settle = std::bind_front(&Derivation::settle, derivation)},
      .resolve = std::bind_front(&Derivation::resolve, derivation)};
  op.features = derived_features(derivation, base, op.signature);
  if (base.spatial) op.spatial = Spatial{on_inner(derivation, base.spatial->axes)};
  if (base.products) op.products = SumOfProducts{on_inner(derivation, base.products->length)};
  op.window = base.window;
  if (op.window) {
    op.window->geometry = [derivation,
                           geometry = base.window->geometry](const naive::Checker& check) {
      const Call own = derivation->inner(case_of(check.call)).call();
      return geometry({own, check.attribute});
    };
  }
  return op;
}

}  // namespace opjury::harness
