#include "harness/cli/generated.h"

#include <algorithm>
#include <random>

#include "harness/case/case_json.h"
#include "ops/text.h"

namespace opjury::harness {

GeneratorOptions named_options(const GeneratorArguments& arguments) {
  GeneratorOptions options;
  for (const std::string& op : arguments.ops)
    options.ops.emplace_back(profile_of(lowercase(op)).name);
  if (!arguments.dtypes.empty()) options.dtypes = {};
  for (const std::string& dtype : arguments.dtypes) options.dtypes.insert(dtype_named(dtype));
  return options;
}

reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, Session& session) {
  const GeneratorOptions named = named_options(arguments);
  const auto some_target = [&](const auto& holds) {
    for (size_t seat = 0; seat < session.jury().size(); ++seat) {
      if (!session.jury().seat(seat).is_oracle() && holds(session.jury().seat(seat).info()))
        return true;
    }
    return false;
  };
  reports::GeneratorRun run{kGeneratorVersion,
                            arguments.seed ? *arguments.seed : std::random_device()()};
  for (const Profile& profile : profiles()) {
    const bool is_named = named.ops.empty() || std::ranges::count(named.ops, profile.name) > 0;
    if (is_named && some_target([&](const TargetInfo& info) {
          return std::ranges::count(info.ops, profile.name) > 0;
        })) {
      run.ops.emplace_back(profile.name);
    }
  }
  for (DType dtype : kAllDTypes) {
    if (named.dtypes.contains(dtype) &&
        some_target([&](const TargetInfo& info) { return info.dtypes.contains(dtype); })) {
      run.dtypes.emplace_back(name_of(dtype));
    }
  }
  run.invalid_calls = some_target([](const TargetInfo& info) { return info.validates; });
  if (run.ops.empty()) throw BadInput("no target has any of these operators");
  if (run.dtypes.empty()) throw BadInput("no target takes any of these dtypes");

  std::vector<std::string>& words = session.generator_words;
  if (!arguments.ops.empty()) words.insert(words.end(), {"--op", join(arguments.ops, ",")});
  if (!arguments.dtypes.empty())
    words.insert(words.end(), {"--dtype", join(arguments.dtypes, ",")});
  return run;
}

int judge_generated(Session& session, const reports::GeneratorRun& run, Campaign campaign,
                    int64_t first, int64_t step) {
  GeneratorOptions options = named_options({run.ops, run.dtypes});
  options.invalid_calls = run.invalid_calls;
  const Generator generator(options);
  campaign.entry_at = [&](int64_t number) {
    const int64_t index = first + number * step;
    return Entry{.test = generator.at(run.seed, index), .seed = run.seed, .index = index};
  };
  session.report().generator = run;
  const auto total = campaign.count == INT64_MAX ? std::nullopt : std::optional(campaign.count);
  run_campaign(campaign, session.jury(), session.report(), session.publishing(total));
  return session.finish();
}

}  // namespace opjury::harness
