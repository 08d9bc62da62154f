// What `opjury.assert_close` loads into the caller's process.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/judge/compare.h"
#include "harness/sources/files/check_json.h"
#include "harness/support/stable_hash.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

// About half a minute, and what most machines can spare.
constexpr double kMostWork = 4e9;
constexpr double kMostBytes = 8e9;

// Each is a dtype, a shape and the address of its dense elements.
std::vector<Values> read_tensors(const Field& list) {
  std::vector<Values> tensors;
  for (const Field& tensor : list.items()) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* const address = reinterpret_cast<std::byte*>(tensor.at("address").integer());
    tensors.push_back(read_values(Tensor::view(dtype_named(tensor.at("dtype").text()), address,
                                               tensor.at("shape").integers(0), {})));
  }
  return tensors;
}

std::optional<Failure> compare_all(const Reference& reference, std::span<const Values> actual) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const ReferenceOutput& output = reference.outputs[i];
    if (auto failure = compare_elements(i, output, output.values, actual[i])) return failure;
  }
  return std::nullopt;
}

Json judge_call(const Field& request) {
  const balls::Program program = read_recording(request.at("program")).program;
  const auto leeway = static_cast<balls::Leeway>(
      position_of("precision", request.at("precision").text(), balls::kLeewayNames));
  if (program.work() > kMostWork || program.peak_bytes() > kMostBytes) {
    throw BadInput(fmt::format(
        "the call is too large to judge: its bounds would take {:.2g} operations and {:.1f} GB, "
        "and the "
        "limits are {:.0g} and {:.0f} GB; judge a slice of it, such as one head or a few rows",
        program.work(), program.peak_bytes() / 1e9, kMostWork, kMostBytes / 1e9));
  }
  const std::vector<Values> actual = read_tensors(request.at("got"));
  std::vector<TensorSpec> specs;
  specs.reserve(actual.size());
  for (const Values& values : actual) specs.push_back({values.dtype, values.shape});
  std::optional<Failure> failure = compare_shapes(program.output_specs(), specs);
  if (!failure) {
    const Reference reference =
        balls::evaluate(program, read_tensors(request.at("inputs")), leeway);
    failure = compare_all(reference, actual);
    std::map<std::string, Insight> insights;
    for (const ReferenceOutput& output : reference.outputs)
      insights.emplace(fmt::format("output {}", insights.size()), insight_of(output));
    if (!failure) return {{"vague", vague_among(insights)}};
  }
  const std::string name = request.at("name").text();
  const reports::Finding finding{.id = short_hash(name + std::string(name_of(failure->kind))),
                                 .kind = failure->kind,
                                 .op = name,
                                 .target = "assert_close",
                                 .message = failure->message,
                                 .mismatch = failure->mismatch,
                                 .case_line = request.at("call").text()};
  return {{"finding", Json::parse(reports::finding_text(finding))},
          {"text", reports::finding_block(finding)}};
}

}  // namespace
}  // namespace opjury::harness

// JSON in, and JSON out, which lasts until the thread's next call.
extern "C" [[gnu::visibility("default")]] const char* opjury_judge_call(const char* request) {
  using namespace opjury;
  thread_local std::string answer;
  try {
    const reports::Json json = reports::Json::parse(request);
    answer = reports::compact_text(harness::judge_call(reports::Field(json)));
  } catch (const std::exception& error) {
    answer = reports::compact_text({{"error", error.what()}});
  }
  return answer.c_str();
}
