#include <fmt/core.h>

#include <algorithm>

#include "harness/frontends/cli/session.h"
#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"
#include "harness/problem/precision.h"
#include "harness/sources/files/case_files.h"
#include "harness/sources/files/case_json.h"
#include "harness/targets/worker/spawn.h"
#include "oracles/onednn/onednn.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

SavedCase load_one_case(const std::string& path) {
  SavedCases saved = load_cases(std::vector{path});
  if (!saved.errors.empty()) throw BadInput(saved.errors.front());
  if (saved.cases.size() != 1)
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

int export_for_python(const Launch& launch, const reports::Finding& finding,
                      const Problem& problem) {
  Case test = problem.test;
  test.expect = problem.expectation();
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    Values& data = test.inputs[i].data.emplace(problem.inputs[i]);
    for (int64_t element : problem.unread_elements(i)) data.reals[element] = NAN;
  }
  test.program.clear();
  std::vector<std::vector<double>> bounds;
  for (size_t i = 0; problem.reference && i < problem.outputs.size(); ++i) {
    const ReferenceOutput& output = problem.reference->outputs[i];
    test.expect->outputs[i].data = output.values;
    std::vector<double>& limits = bounds.emplace_back(output.values.size() * output.values.parts());
    for (size_t entry = 0; entry < limits.size(); ++entry)
      limits[entry] = output.bound(entry).limit;
  }
  const std::vector<std::string> words =
      operator_of(test).check
          ? std::vector<std::string>{"checking.script", launch.name}
          : std::vector<std::string>{"targets.reproduce",
                                     std::string(find_ready_made(launch.name)->name)};
  const int status = run_python_script(launch, words, reproducer_input(finding, test, bounds));
  return status == 0 ? kNothingDiverged : kCouldNotRun;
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
    return relaxed_reference(posed, is_winograd ? Precision::winograd : Precision::strict)
        .value_or(*posed.reference)
        .outputs[0];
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
  if (!is_python && finding.target != "onednn") {
    throw BadInput(fmt::format(
        "{}: a reproducer calls torch, onnxruntime, onnx-reference or onednn, and not '{}'; "
        "name one of those with --target",
        path, finding.target));
  }
  refuse_what_one_call_cannot_show(path, saved.test);
  const Problem problem(saved.test);
  problem.refuse_unexpected_error();
  if (!problem.runs) finding.in_inference = true;
  return is_python ? export_for_python(launch_for(program.targets, finding.target, judging.python),
                                       finding, problem)
                   : export_for_onednn(finding, problem);
}

}  // namespace opjury::harness
