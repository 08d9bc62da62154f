#include <fmt/core.h>

#include <utility>

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// What becomes of a step's result, through any steps that only move it.
struct Uses {
  int64_t last = -1;
  bool in_arithmetic = false;
  bool outside_softmax = false;
  // Before the next product of matrices, if there is one.
  bool in_product = false;
  bool in_nonlinear_step = false;

  // (Q K^T) V may be Q (K^T V), as linear attention has it.
  bool may_be_reassociated() const { return in_product && !in_nonlinear_step; }
};

std::vector<Uses> uses_in(const Program& program) {
  std::vector<Uses> uses(program.steps.size());
  for (int64_t output : program.outputs) uses[output].outside_softmax = true;
  for (int64_t i = std::ssize(uses) - 1; i >= 0; --i) {
    const Primitive& primitive = *program.steps[i].primitive;
    const Primitive::Kind kind = primitive.kind;
    for (int64_t operand : program.steps[i].operands) {
      Uses& use = uses[operand];
      use.last = std::max(use.last, i);
      use.in_arithmetic |= kind >= Primitive::arithmetic || uses[i].in_arithmetic;
      use.outside_softmax |=
          kind <= Primitive::decision ? uses[i].outside_softmax : kind != Primitive::softmax;
      use.in_product |= kind == Primitive::product || uses[i].in_product;
      use.in_nonlinear_step |=
          kind != Primitive::product && (!primitive.is_linear || uses[i].in_nonlinear_step);
    }
  }
  return uses;
}

// The step whose values this one only views or casts.
const Step& origin_of(const Program& program, int64_t at) {
  const Step& step = program.steps[at];
  const bool passes_on = step.primitive->name == "view" || step.primitive->name == "cast";
  return passes_on ? origin_of(program, step.operands[0]) : step;
}

// FlashAttention rounds the scores' gradient before it scales that, so it overflows sooner.
double late_scale_of(const Program& program, int64_t at) {
  const Step& step = origin_of(program, at);
  const bool divides = step.primitive->name == "div";
  if (!divides && step.primitive->name != "mul") return 1;
  for (size_t i = divides ? 1 : 0; i < step.operands.size(); ++i) {
    const Step& factor = origin_of(program, step.operands[i]);
    if (factor.primitive->name != "number" || !factor.data || factor.data->size() != 1) continue;
    const double size = std::abs(factor.data->number(0));
    if (size > 0) return std::min(divides ? 1 / size : size, 1.0);
  }
  return 1;
}

ReferenceOutput output_of(const Balls& value) {
  value.mark_read();
  ReferenceOutput output{Values(value.dtype, value.shape)};
  output.bounds.reserve(value.size());
  value.for_each([&](Ball ball) {
    const size_t entry = output.bounds.size();
    output.bounds.push_back(ball.is_judged() ? Bound{ball.radius} : kNotJudged);
    if (!is_integer(value.dtype)) {
      output.values.reals[entry] = ball.mid;
    } else if (ball.is_judged()) {
      output.values.integers[entry] = ball.mid >= 0x1p63 ? INT64_MAX : std::llrint(ball.mid);
    }
  });
  return output;
}

class Evaluation {
 public:
  Evaluation(const Program& program, std::span<const Values> inputs, Leeway leeway)
      : program_(program), leeway_(leeway), uses_(uses_in(program)), values_(uses_.size()) {
    const auto note = [&](DType dtype) {
      has_doubles_ |= dtype == DType::f64;
      const bool is_narrow = is_real_float(dtype) && size_of(dtype) == 2;
      if (is_narrow && leeway != Leeway::strict && narrow_ != DType::bf16) narrow_ = dtype;
    };
    for (const Values& input : inputs) {
      note(input.dtype);
      const Balls& balls = inputs_.emplace_back(input);
      balls.storage->is_read.resize(balls.size());
      if (leeway == Leeway::flush_to_zero && !is_integer(input.dtype))
        balls.for_each([&](Ball& ball) {
          if (std::abs(ball.mid) < float_format(input.dtype).smallest_normal)
            ball.radius = std::abs(ball.mid);
        });
    }
    for (int64_t output : program.outputs) note(program.steps[output].dtype);
  }

  Reference run() {
    Reference reference{.outputs = std::vector<ReferenceOutput>(program_.outputs.size())};
    int64_t at = 0;
    try {
      for (; at < std::ssize(values_); ++at) {
        if (at == program_.backward) narrow_saved_values();
        values_[at] = apply(at);
        for (size_t i = 0; i < program_.outputs.size(); ++i) {
          if (program_.outputs[i] == at) reference.outputs[i] = output_of(values_[at]);
        }
        if (uses_[at].last < 0) values_[at] = {};
      }
    } catch (const PathInDoubt&) {
      return nothing_judged();
    } catch (const BadProgram& error) {
      throw BadProgram(fmt::format("step {} ({}) breaks the rule that {}", at,
                                   program_.steps[at].primitive->name, error.what()));
    }
    for (const Balls& input : inputs_) reference.reads.push_back(std::move(input.storage->is_read));
    return reference;
  }

 private:
  Balls apply(int64_t at) {
    const Step& step = program_.steps[at];
    Application call{step,
                     {},
                     rounding_for(at),
                     inputs_,
                     narrow_,
                     at >= program_.backward || uses_[at].may_be_reassociated(),
                     leeway_ == Leeway::tf32};
    if (step.primitive->kind == Primitive::product && at >= program_.backward)
      call.late_scales = {late_scale_of(program_, step.operands[0]),
                          late_scale_of(program_, step.operands[1])};
    for (int64_t operand : step.operands) {
      call.operands.push_back(values_[operand]);
      if (step.primitive->kind != Primitive::view) values_[operand].mark_read();
    }
    for (int64_t operand : step.operands) {
      if (uses_[operand].last == at) values_[operand] = {};
    }
    Balls result = step.primitive->apply(call);
    require(result.shape == step.shape && result.dtype == step.dtype,
            "the result has the step's dtype and shape");
    return result;
  }

  // A reference that turns f32 data into doubles means to be accurate itself, and asks for no more.
  Rounding rounding_for(int64_t at) const {
    const DType dtype = program_.steps[at].dtype;
    const bool is_wide = dtype == DType::f64 && (has_doubles_ || leeway_ == Leeway::strict);
    const DType stored = dtype == DType::f64 && !is_wide ? DType::f32 : dtype;
    Rounding rounding{stored, dtype_info(stored).format,
                      float_format(is_wide ? DType::f64 : DType::f32)};
    rounding.may_be_regrouped = uses_[at].in_arithmetic;
    rounding.may_sink = !uses_[at].outside_softmax;
    if (leeway_ == Leeway::flush_to_zero) {
      rounding.accumulator.smallest = rounding.accumulator.smallest_normal;
      if (rounding.stored) rounding.stored->smallest = rounding.stored->smallest_normal;
    }
    return rounding;
  }

  // What the backward pass takes from the forward pass may have been stored in 16 bits.
  void narrow_saved_values() {
    for (Balls& value : values_) {
      if (!narrow_ || !value.storage || !may_be_narrowed(value)) continue;
      value = map(
          value.dtype, value.shape, [&](Ball ball) { return stored_as(*narrow_, ball); }, value);
    }
  }

  Reference nothing_judged() const {
    Reference reference;
    for (const TensorSpec& spec : program_.output_specs()) {
      reference.outputs.push_back(
          {Values(spec.dtype, *spec.shape), std::vector(element_count(*spec.shape), kNotJudged)});
    }
    return reference;
  }

  const Program& program_;
  Leeway leeway_;
  std::vector<Uses> uses_;
  std::vector<Balls> values_;
  std::vector<Balls> inputs_;
  std::optional<DType> narrow_;
  bool has_doubles_ = false;
};

}  // namespace

Reference evaluate(const Program& program, std::span<const Values> inputs, Leeway leeway) {
  Reference reference = Evaluation(program, inputs, leeway).run();
  reference.has_own_precision = true;
  return reference;
}

}  // namespace opjury::balls
