#include "harness/targets/target.h"

#include <utility>

#include "harness/case/names.h"

namespace opjury::harness {

std::vector<TensorSpec> Target::infer(const Call&, std::span<const Dims>) {
  throw Unsupported("it has no shape inference");
}

std::function<void()> Target::prepare(const Invocation& invocation, std::vector<Tensor>& outputs) {
  return [this, &invocation, &outputs] { run(invocation, outputs); };
}

std::vector<std::string> names_of(std::span<const Variant> variants) {
  std::vector<std::string> names(variants.size());
  std::ranges::transform(variants, names.begin(), &Variant::name);
  return names;
}

TargetInfo info_of(const Declaration& declaration, bool infers, bool runs) {
  if (declaration.scope.ops.empty()) throw BadInput("it lists no operators");
  if (declaration.scope.dtypes.empty()) throw BadInput("it lists no dtypes");
  if (!infers && !runs) throw BadInput("it has neither run nor infer");
  TargetInfo info{.version = declaration.version,
                  .scope = scope_named(declaration.scope),
                  .contract = Contract(declaration.contract),
                  .infers = infers,
                  .runs = runs,
                  .infers_completely = false,
                  .is_declared = true};
  info.scope.shape_only_calls = infers;
  for (const std::string& op : info.scope.ops) {
    if (info.contract.terms_for(op).takes_negative_strides &&
        !info.scope.layouts.contains(Layout::strided))
      throw BadInput(
          "its contract has negative_strides, which needs \"strided\" among its layouts");
  }
  if (!declaration.variants.empty())
    info.variants =
        info.timed_variants = {declaration.variants.begin(), declaration.variants.end()};
  if (!declaration.precision.empty()) {
    info.precision =
        static_cast<Precision>(position_of("precision", declaration.precision, kPrecisionNames));
  }
  return info;
}

std::string Target::take_rewriting() {
  std::string text;
  for (const std::string& phrase : std::exchange(rewritings_, {}))
    text += text.empty() ? phrase : "; " + phrase;
  return text;
}

void Target::note_rewritings(const std::vector<std::string>& phrases) {
  rewritings_.insert(phrases.begin(), phrases.end());
}

}  // namespace opjury::harness
