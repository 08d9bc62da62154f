#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/frontends/cli/plugin_call.h"
#include "harness/frontends/cli/session.h"
#include "harness/operators/calls.h"
#include "harness/operators/resolution.h"
#include "harness/problem/buffers.h"
#include "harness/problem/precision.h"
#include "harness/sources/files/case_files.h"
#include "harness/sources/files/case_json.h"
#include "harness/targets/worker/spawn.h"
#include "oracles/onednn/onednn.h"
#include "reports/json_file.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

SavedCase load_one_case(const std::string& path) {
  SavedCases saved = load_cases(std::vector{path});
  if (!saved.errors.empty()) throw BadInput(saved.errors.front());
  // A finding's own case comes before those of its other forms.
  const std::optional<reports::Finding>* first =
      saved.cases.empty() ? nullptr : &saved.cases.front().finding;
  if (saved.cases.size() != 1 + (first != nullptr && *first ? (*first)->other_forms.size() : 0))
    throw BadInput(
        fmt::format("{}: it holds {} cases, and export takes one", path, saved.cases.size()));
  return std::move(saved.cases.front());
}

// A reproducer makes one call on the case's own tensors, and would pass where that is not enough.
void refuse_what_one_call_cannot_show(const std::string& path, const Case& test) {
  const char* need = !test.history.empty()        ? "earlier calls"
                     : test.execution.repeats > 1 ? "repeated calls"
                     : test.execution.spread > 1  ? "a batch that is spread out"
                                                  : nullptr;
  if (need == nullptr) return;
  throw BadInput(fmt::format(
      "{}: the case needs {}, which a reproducer cannot show; `opjury replay` can", path, need));
}

// Where an integer's bound reaches both ways and only one of its neighbours is right too, as at a
// tie: the output, the element, and that neighbour.
Json tied_neighbours(const Reference& reference) {
  Json ties = Json::array();
  if (!reference.check_property) return ties;
  std::vector<Values> answer;
  for (const ReferenceOutput& output : reference.outputs) answer.push_back(output.values);
  for (size_t i = 0; i < answer.size(); ++i) {
    for (size_t element = 0; element < answer[i].integers.size(); ++element) {
      if (reference.outputs[i].bound(element).limit != 1) continue;
      int64_t& value = answer[i].integers[element];
      const int64_t own = value;
      Dims right;
      for (int64_t neighbour : {own - 1, own + 1}) {
        value = neighbour;
        if (!reference.check_property(answer)) right.push_back(neighbour);
      }
      value = own;
      if (right.size() == 1) ties.push_back({i, element, right.front()});
    }
  }
  return ties;
}

// `reference` has the bounds that the target is held to.
Json script_input(const reports::Finding& finding, const Problem& problem,
                  const std::optional<Reference>& reference) {
  Case test = problem.test;
  test.expect = problem.expectation();
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    Values& data = test.inputs[i].data.emplace(problem.inputs[i]);
    for (int64_t element : problem.unread_elements(i)) data.reals[element] = NAN;
  }
  test.program.clear();
  std::vector<std::vector<double>> bounds;
  for (size_t i = 0; reference && i < problem.outputs.size(); ++i) {
    const ReferenceOutput& output = reference->outputs[i];
    test.expect->outputs[i].data = output.values;
    std::vector<double>& limits = bounds.emplace_back(output.values.size() * output.values.parts());
    for (size_t entry = 0; entry < limits.size(); ++entry)
      limits[entry] = output.bound(entry).limit;
  }
  Json input = Json::parse(reproducer_input(finding, test, bounds));
  input["reads_poison"] = !finding.diagnosis.poison.empty();
  if (reference) input["ties"] = tied_neighbours(*reference);
  return input;
}

std::optional<Reference> reference_for(const TargetInfo& info, const Problem& problem) {
  const Terms& terms = info.contract.terms_for(problem.test.op);
  const std::optional<Reference> declared =
      declared_reference(problem, terms.precision.value_or(info.precision), terms);
  return declared ? declared : problem.reference;
}

int write_script(const Launch& launch, const std::vector<std::string>& words, const Json& input) {
  return run_python_script(launch, words, reports::compact_text(input)) == 0 ? kNothingDiverged
                                                                             : kCouldNotRun;
}

int export_for_python(const Launch& launch, const reports::Finding& finding,
                      const Problem& problem) {
  if (operator_of(problem.test).check) {
    return write_script(launch, {"checking.script", launch.name},
                        script_input(finding, problem, problem.reference));
  }
  // A framework takes seconds to start, and its contract widens only the bounds of 16-bit floats.
  const bool asks_target = problem.reference && size_of(problem.test.dtype()) == 2;
  const Json input = script_input(
      finding, problem,
      asks_target ? reference_for(Worker(launch, {}).info(), problem) : problem.reference);
  return write_script(
      launch, {"targets.reproduce", std::string(find_ready_made(launch.name)->name)}, input);
}

// The script gives a user's own file the call just as a run would.
int export_for_file(const Launch& launch, const std::string& python, reports::Finding finding,
                    const Problem& posed) {
  const TargetInfo info = Worker(launch, {}).info();
  if (const std::optional<std::string> reason = why_not_covered(info, posed))
    throw BadInput(fmt::format("{} does not take this case: {}", launch.name, *reason));
  const std::unique_ptr<const Problem> fitted = fitted_to(info, posed);
  const Problem& problem = fitted ? *fitted : posed;
  if (finding.variant.empty()) finding.variant = info.variants.front().name();
  Json input = script_input(finding, problem, reference_for(info, problem));
  const Buffers buffers = declared_buffers(info, problem);
  input["in_place"] = buffers.in_place;
  input["reversed_axes"] = buffers.reversed;
  if (launch.python() == nullptr) input["plugin_call"] = plugin_call(problem, info);
  if (info.takes_resolved_attributes) {
    Case resolved = case_of(problem.call);
    resolved.attrs =
        resolve_attributes(problem.call, outputs_to_resolve(problem.call), info.scope.invalid_calls)
            .values;
    input["resolved_attrs"] = Json::parse(case_text(resolved)).value("attrs", Json::object());
  }
  return write_script({.name = launch.name, .kind = PythonTarget{python, launch.name}},
                      {"targets.reproduce", "--", launch.name}, input);
}

onednn::Circumstances circumstances_of(const reports::Finding& finding, const Case& test) {
  const Execution& execution = test.execution;
  // The variant and the set-up may be another target's.
  const std::vector<std::string> caps = onednn::isa_caps();
  onednn::Circumstances circumstances{
      onednn::Method::of(finding.variant.empty() ? execution.variant : finding.variant)
          .value_or(onednn::Method{onednn::Form::strided}),
      std::ranges::count(caps, execution.setup) > 0 ? execution.setup : "", execution.threads,
      execution.guard == Guard::start, execution.offset};
  if (finding.against_oracle) {
    circumstances.method = {onednn::Form::oracle};
    circumstances.isa_cap.clear();
    circumstances.threads = 1;
  }
  return circumstances;
}

int export_for_onednn(const reports::Finding& finding, const Problem& problem) {
  if (!problem.reference) throw BadInput("oneDNN is given only valid calls that run");
  std::vector<Tensor> inputs;
  for (const TensorSpec& spec : problem.call.inputs) {
    inputs.push_back(Tensor::empty(spec.dtype, *spec.shape, spec.strides));
    write_values(problem.inputs[inputs.size() - 1], inputs.back());
  }
  const Dims same = fitting_buffers(problem.test).same;
  for (int64_t i : same)
    inputs[i] = inputs[same[0]].as_strided(inputs[i].shape(), inputs[i].strides());
  std::vector<Tensor> outputs;
  for (const TensorSpec& spec : problem.test.out ? problem.out_buffers : problem.outputs) {
    outputs.push_back(Tensor::empty(
        spec.dtype, *spec.shape,
        problem.test.out ? spec.strides : onednn::output_strides(inputs, *spec.shape)));
  }
  const onednn::Circumstances circumstances = circumstances_of(finding, problem.test);
  const bool is_winograd = circumstances.method.form == onednn::Form::winograd;
  const auto expected = [&](const Attributes& attrs) {
    Case test = problem.test;
    test.attrs = attrs;
    const Problem posed(std::move(test));
    return declared_reference(posed, is_winograd ? Precision::winograd : Precision::strict)
        .value_or(*posed.reference)
        .outputs;
  };
  const std::string source =
      onednn::reproducer({checked(problem.call), inputs, outputs}, circumstances, expected);
  fmt::print("// {}\n// It fails while oneDNN gets this call wrong. Build and run it with:\n{}",
             reports::printable(case_line(problem.test)), source);
  return kNothingDiverged;
}

}  // namespace

int export_command(const Program& program, const JudgingArguments& judging,
                   const std::string& path) {
  const SavedCase saved = load_one_case(path);
  reports::Finding finding = saved.finding.value_or(reports::Finding{.kind = Kind::wrong_value});
  if (judging.targets.size() > 1) throw BadInput("export takes one --target");
  if (!judging.targets.empty()) finding.target = judging.targets.front();
  const bool is_check = operator_of(saved.test).check != nullptr;
  if (is_check && finding.target.find(".py:") == std::string::npos &&
      !finding.target.ends_with(".pkl"))
    throw BadInput(fmt::format(
        "{}: it is a case of a check; name its kernel with --target FILE.py:NAME", path));
  const bool is_python = is_check || find_ready_made(finding.target) != nullptr;
  const bool is_file = !is_python && reports::is_file_target(finding.target);
  if (!is_python && !is_file && finding.target != "onednn") {
    throw BadInput(
        fmt::format("{}: a reproducer calls a target's file, torch, onnxruntime, onnx-reference or "
                    "onednn, and not '{}'; "
                    "name one of those with --target",
                    path, finding.target));
  }
  refuse_what_one_call_cannot_show(path, saved.test);
  const Problem problem(saved.test);
  problem.refuse_unexpected_error();
  if (!problem.runs) finding.in_inference = true;
  if (!is_python && !is_file) return export_for_onednn(finding, problem);
  const Launch launch = launch_for(program.targets, finding.target, judging.python);
  return is_file ? export_for_file(launch, judging.python, finding, problem)
                 : export_for_python(launch, finding, problem);
}

}  // namespace opjury::harness
