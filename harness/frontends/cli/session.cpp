#include "harness/frontends/cli/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "harness/findings/triage/causes.h"
#include "harness/frontends/cli/closing.h"
#include "harness/frontends/cli/participants.h"
#include "harness/frontends/cli/resume.h"
#include "harness/runs/campaign/idle_variants.h"

#include "harness/runs/campaign/schedule.h"
#include "harness/support/build_name.h"
#include "harness/support/version.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

std::atomic<bool> stop_requested = false;

// The first signal stops the run in good order, and a second one kills it.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Outcomes are recorded in order, each as a case or as an error.
int64_t entries_done(const reports::Report& report) {
  return report.summary.cases() + std::ssize(report.errors);
}

}  // namespace

Session::Session(const Program& program, JudgingArguments arguments, bool is_timed)
    : program_(program),
      arguments_(std::move(arguments)),
      options_{.launches = choose_participants(program.targets, arguments_, is_timed),
               .worker = {Seconds(arguments_.timeout), arguments_.memory_limit, is_timed,
                          arguments_.show_output, &stop_requested}},
      workers_(options_),
      known_(review_known(arguments_.known, arguments_.limits, workers_)),
      report_{.command = shell_line(program.words),
              .version = build_name(),
              .compiler = kCompiler,
              .hardware = this_hardware(),
              .request = arguments_.request,
              .no_longer_failing = known_.no_longer_failing} {}

bool Session::includes(const Scope& named, const std::string& op, bool heeds_ready_made) {
  bool is_named = named.ops.contains(op);
  for (size_t i = 0; i < workers_.size(); ++i) {
    const Worker& worker = workers_.at(i);
    if (!worker.is_oracle() && (heeds_ready_made || reports::is_file_target(worker.name())))
      is_named |= worker.info().scope.ops.contains(op);
  }
  return named.has_op(op) && (is_named || operator_named(op).is_core);
}

Campaign Session::campaign() const {
  return {.workers = options_,
          .jobs = arguments_.jobs > 0 ? arguments_.jobs : available_cores(),
          .fail_fast = arguments_.fail_fast};
}

void Session::judge(Campaign campaign) {
  if (report_.request && report_.generator)
    report_.request->options.try_emplace("--seed", 1, std::to_string(report_.generator->seed));
  if (!arguments_.corpus.empty()) corpus_.emplace(arguments_.corpus);
  is_resumed_ = take_up_resumed_run();
  const int64_t own_start = put_saved_cases_first(campaign);
  skip_what_is_done(campaign);
  if (!arguments_.known.empty()) {
    campaign.is_accepted = [this](const reports::Finding& finding) {
      return !known_.reason_for(finding).empty();
    };
  }
  const Publishing outlet =
      publishing(campaign.count == INT64_MAX ? std::nullopt : std::optional(campaign.count));
  try {
    // The folder then knows which files to remove if their findings change.
    if (is_resumed_) folder_.value().save(report_);
    if (campaign.time && campaign.times_start_up) campaign.time_used = since_start_.elapsed();
    end_ = Schedule(campaign.time, campaign.time_used).last_call() + Seconds(1);
    campaign.earlier_findings = earlier_findings();
    run_campaign(campaign, workers_, report_, outlet);
  } catch (const std::system_error& error) {
    return stop_writing(error);
  }
  if (report_.complete && entries_done(report_) < own_start)
    report_.warnings.emplace_back("the time ran out before the whole corpus was replayed");
}

// The entries become those that could not be read, the saved ones, and then the campaign's own.
// Gives the number of its first own one.
int64_t Session::put_saved_cases_first(Campaign& campaign) {
  std::vector<SourcedCase> saved = is_resumed_ ? std::vector<SourcedCase>() : saved_entries();
  const int64_t own_start =
      is_resumed_ ? report_.request->saved_cases : entries_done(report_) + std::ssize(saved);
  if (report_.request) report_.request->saved_cases = own_start;
  campaign.entry_at = [own_start, saved = std::move(saved),
                       own_entry = std::move(campaign.entry_at)](int64_t number) {
    return number < own_start ? saved.end()[number - own_start] : own_entry(number - own_start);
  };
  campaign.count = std::min(campaign.count, INT64_MAX - own_start) + own_start;
  return own_start;
}

void Session::skip_what_is_done(Campaign& campaign) const {
  campaign.first = entries_done(report_);
  if (!is_resumed_) return;
  if (campaign.time) *campaign.time -= Seconds(report_.summary.seconds);
  const bool is_over =
      campaign.count <= campaign.first || (campaign.time && campaign.time->count() <= 0);
  if (is_over) campaign.count = campaign.first;
  print_message(fmt::format("{} after {}", is_over ? "the run had ended" : "going on",
                            reports::counted(report_.summary.cases(), "case")));
}

// A run that stopped among its saved cases starts again, since the corpus may have changed.
bool Session::take_up_resumed_run() {
  if (!arguments_.resumed) return false;
  reports::Report& resumed = *arguments_.resumed;
  report_.participants = workers_.participants();
  refuse_another_run(resumed, report_);
  if (entries_done(resumed) < resumed.request->saved_cases) return false;
  resumed.request->options = report_.request->options;
  resumed.no_longer_failing = report_.no_longer_failing;
  if (!resumed.version.ends_with(report_.version)) resumed.version += ", then " + report_.version;
  resumed.complete = false;
  resumed.warnings.clear();
  resumed.comparison.reset();
  for (reports::Participant& target : resumed.participants) {
    // A release that kept no such counts has judged something all the same.
    const int64_t judged = target.tally.passed + target.tally.failed;
    if (target.operators.empty() && judged > 0) target.operators["before resuming"].judged = judged;
  }

  report_ = std::move(resumed);
  return true;
}

std::vector<SourcedCase> Session::saved_entries() {
  std::vector<SourcedCase> entries = known_.changed;
  if (!corpus_) return entries;
  SavedCases saved = corpus_->load(report_.request.value().shard, arguments_.limits);
  report_.errors.insert(report_.errors.end(), saved.errors.begin(), saved.errors.end());
  for (SavedCase& entry : saved.cases) {
    if (adapt_saved_case(entry.test))
      entries.push_back({std::move(entry.test), std::move(entry.place)});
  }
  return entries;
}

std::vector<reports::Finding> Session::earlier_findings() const {
  std::vector<reports::Finding> findings = known_.accepted;
  for (reports::Finding finding : each_form(report_.findings)) {
    finding.in_baseline = false;
    finding.known_reason = known_.reason_for(finding);
    std::erase_if(findings, [&](const reports::Finding& known) { return known.id == finding.id; });
    findings.push_back(std::move(finding));
  }
  return findings;
}

Publishing Session::publishing(std::optional<int64_t> total) {
  stop_on_signals();
  open_folder(folder_, arguments_.out, is_resumed_);
  Publishing publishing{folder_ ? &*folder_ : nullptr,
                        [this](reports::Finding& form) { review(form); },
                        [this](reports::Finding& finding) { add_commands(finding); }};
  publishing.replayed_ids = replayed_ids;
  // A target's output would land in the middle of the line.
  if (Progress::is_shown() && !arguments_.show_output) publishing.show_progress = Progress(total);
  return publishing;
}

void Session::review(reports::Finding& form) {
  form.known_reason = known_.reason_for(form);
  if (!reports::is_file_target(form.target)) {
    if (!shipped_) shipped_ = load_listed(std::string(kShippedFindings), {});
    const auto [entry, is_new] = listed_names_.try_emplace(form.id);
    if (is_new) entry->second = listed_name(*shipped_, form);
    form.listed_as = entry->second;
  }
  // Until the run is over, an unfinished one may yet be shrunk.
  if (corpus_ && form.fails_the_run() && (report_.complete || !is_unfinished(form)))
    corpus_->add(form);
}

// The forms of one cause share its file.
void Session::add_commands(reports::Finding& finding) const {
  std::vector<std::string> targets;
  for (const Launch& launch : options_.launches) {
    if (!launch.is_oracle) targets.push_back(launch.name);
  }
  const auto write_lines = [&](reports::Finding& form) {
    write_replay_lines(
        form, program_.words.front(), arguments_, targets,
        form.seed && generator_words ? generator_words(form) : std::vector<std::string>(),
        folder_ ? folder_->finding_path(finding.id) : "");
  };
  write_lines(finding);
  std::ranges::for_each(finding.other_forms, write_lines);
}

// What was saved stays as it is. A finding that may not have been has its case in its command.
void Session::stop_writing(const std::system_error& error) {
  const bool has_report = folder_ && exists(folder_->report_path());
  std::vector<reports::Finding*> unsaved;
  for (reports::Finding& finding : report_.findings) {
    add_commands(finding);
    if (folder_ && !exists(folder_->finding_path(finding.id))) unsaved.push_back(&finding);
  }
  folder_.reset();
  for (reports::Finding* finding : unsaved) add_commands(*finding);
  std::string message = error.what();
  if (has_report) {
    message += fmt::format("\nwhat was saved in {} is intact{}", arguments_.out,
                           report_.request ? ", and --resume goes on from it" : "");
  }
  report_.errors.push_back(message);
}

// A finding from a CPU with other instructions would else look mended.
void Session::warn_of_absent_variants() {
  if (!report_.complete || report_.benchmark_threads) return;
  for (const auto& named : named_variants) {
    std::set<std::string> absent = named.second;
    for (const reports::Participant& target : report_.participants) {
      if (!target.operators.contains(named.first)) continue;
      for (const auto& run : target.operators.at(named.first).runs) absent.erase(run.first);
    }
    for (const std::string& variant : absent) {
      report_.warnings.push_back(
          fmt::format("a saved case of {} names the variant '{}', which did not run here",
                      named.first, variant));
    }
  }
}

int Session::finish(const std::string& tables) {
  report_.min_judged = arguments_.min_judged;
  mark_idle_variants(workers_, report_, end_);
  warn_of_absent_variants();
  // One that fails by chance may have passed when it was replayed, and failed since.
  for (const reports::Finding& finding : each_form(report_.findings)) {
    if (finding.known_reason.empty()) continue;
    if (finding.unexamined > 0) {
      report_.warnings.push_back(
          fmt::format("there was no time to examine {} that looked like the known finding {}",
                      reports::counted(finding.unexamined, "failure"), finding.id));
    }
    std::erase_if(report_.no_longer_failing,
                  [&](const auto& entry) { return entry.id == finding.id; });
  }
  try {
    if (folder_) save_report(report_, *folder_);
  } catch (const std::system_error& error) {
    stop_writing(error);
  }
  return print_report(report_, folder_, arguments_.format, tables);
}

}  // namespace opjury::harness
