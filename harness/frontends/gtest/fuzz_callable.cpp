#include <future>

#include "harness/runs/campaign/campaign.h"
#include "harness/sources/generate/releases.h"
#include "harness/targets/plugin/plugin_target.h"
#include "opjury/fuzz.h"
#include "reports/status.h"
#include "reports/terminal.h"

namespace opjury {
namespace {

FuzzResult fuzz_here(const FuzzOptions& options, const FuzzedKernel& kernel) {
  const OpjuryPlugin plugin{.abi_version = OPJURY_ABI_VERSION,
                            .ops = options.ops.c_str(),
                            .dtypes = options.dtypes.c_str(),
                            .ranks = options.ranks.c_str(),
                            .layouts = options.layouts.c_str(),
                            .precision = options.precision.c_str(),
                            .validates = options.validates ? 1 : 0};
  const harness::Launch launch{
      .name = "kernel",
      .kind = [&] { return harness::make_plugin_target(plugin, kernel, options.contract); }};
  harness::Campaign campaign{
      .workers = {{launch}, {.timeout = harness::Seconds(options.timeout_seconds)}},
      .count = options.cases,
      .fail_fast = true};
  harness::WorkerSet lead(campaign.workers);
  const harness::SeededCases cases =
      harness::released_generator(options.generator, {lead.at(0).info().scope});
  campaign.entry_at = [&](int64_t index) {
    return harness::SourcedCase{
        .test = cases(options.seed, index), .seed = options.seed, .index = index};
  };
  reports::Report report{.request = reports::Request{}};
  harness::run_campaign(campaign, lead, report, {});
  std::string summary = reports::closing_summary(report);
  for (const reports::Finding& finding : report.findings) summary += finding.case_json + "\n";
  return {reports::exit_status(report) == reports::kNothingDiverged, summary};
}

}  // namespace

FuzzResult fuzz(const FuzzOptions& options, const FuzzedKernel& kernel) {
  try {
    // A child forked from a thread that has used OpenMP hangs when it does too. A new thread has
    // not.
    return std::async(std::launch::async, fuzz_here, options, kernel).get();
  } catch (const std::exception& error) {
    return {false, error.what()};
  }
}

}  // namespace opjury
