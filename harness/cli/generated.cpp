#include "harness/cli/generated.h"

#include <algorithm>
#include <random>

#include "harness/case/case_json.h"
#include "harness/cli/command_line.h"
#include "ops/text.h"

namespace opjury::harness {

std::vector<CLI::Option*> add_generator_options(CLI::App& command, GeneratorArguments& arguments) {
  return add_filter_options(command, arguments);
}

reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, Session& session) {
  const Scope named = scope_named({arguments.ops, arguments.dtypes});
  Scope scope = session.jury().seat(0).info().scope;
  for (size_t seat = 1; seat < session.jury().size(); ++seat) {
    if (!session.jury().seat(seat).is_oracle()) scope.widen(session.jury().seat(seat).info().scope);
  }
  auto [ops, dtypes, ranks, layouts] = names_in(scope);
  std::erase_if(ops, [&](const std::string& op) { return !named.has_op(op); });
  std::erase_if(
      dtypes, [&](const std::string& dtype) { return !named.dtypes.contains(dtype_named(dtype)); });
  if (ops.empty()) throw BadInput("no target has any of these operators");
  if (dtypes.empty()) throw BadInput("no target takes any of these dtypes");

  std::vector<std::string>& words = session.generator_words;
  if (!arguments.ops.empty()) words.insert(words.end(), {"--op", join(arguments.ops, ",")});
  if (!arguments.dtypes.empty())
    words.insert(words.end(), {"--dtype", join(arguments.dtypes, ",")});
  const uint64_t seed = arguments.seed ? *arguments.seed : std::random_device()();
  return {kGeneratorVersion,
          seed,
          ops,
          dtypes,
          ranks,
          layouts,
          scope.invalid_calls,
          scope.shape_only_calls,
          scope.unknown_sizes,
          scope.out_buffers};
}

int judge_generated(Session& session, const reports::GeneratorRun& run, Campaign campaign,
                    int64_t first, int64_t step) {
  Scope scope = scope_named({run.ops, run.dtypes, run.ranks, run.layouts});
  scope.invalid_calls = run.invalid_calls;
  scope.shape_only_calls = run.shape_only_calls;
  scope.unknown_sizes = run.unknown_sizes;
  scope.out_buffers = run.out_buffers;
  const Generator generator(scope);
  campaign.entry_at = [&](int64_t number) {
    const int64_t index = first + number * step;
    return Entry{.test = generator.at(run.seed, index), .seed = run.seed, .index = index};
  };
  session.report().generator = run;
  session.judge(campaign);
  return session.finish();
}

}  // namespace opjury::harness
