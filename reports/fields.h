#pragma once

// The JSON fields of each type, in their order. json.cpp writes by these lists and read.cpp reads
// by them, so that what is saved always opens whole. A new field is one line here and one in the
// schema. A `form` takes:
//   required   always written, and must be there
//   always     always written
//   if_set     left out where it is absent, empty, false or zero
//   rounded    the same, for measurements that need few digits
//   derived    written for the reader's convenience, and never read
//   choice     one of a list of names
//   embedded   JSON that is held as text
//   group      an object that has no type of its own

#include <array>
#include <string_view>

#include "reports/report.h"

namespace opjury::reports {

inline constexpr std::array<std::string_view, 2> kRoleNames = {"target", "oracle"};

void list_fields(auto& form, Mismatch& mismatch) {
  form.always("output", mismatch.output);
  form.if_set("name", mismatch.name);
  form.always("index", mismatch.index);
  form.always("expected", mismatch.expected);
  form.always("actual", mismatch.actual);
  form.if_set("error", mismatch.error);
  form.if_set("bound", mismatch.bound);
  form.always("wrong_elements", mismatch.wrong_elements);
  form.always("elements", mismatch.elements);
}

void list_fields(auto& form, Excerpt& excerpt) {
  form.required("shape", excerpt.shape);
  form.required("origin", excerpt.origin);
  form.required("extent", excerpt.extent);
  form.required("expected", excerpt.expected);
  form.required("actual", excerpt.actual);
  form.rounded("heat", excerpt.heat);
  form.if_set("unjudged", excerpt.unjudged);
}

void list_fields(auto& form, Diagnosis& diagnosis) {
  form.if_set("where", diagnosis.where);
  form.if_set("only_with", diagnosis.only_with);
  form.if_set("nearest", diagnosis.nearest);
  form.if_set("precision", diagnosis.precision);
  form.if_set("poison", diagnosis.poison);
  form.if_set("declaration", diagnosis.declaration);
  form.if_set("call", diagnosis.call);
  form.if_set("excerpt", diagnosis.excerpt);
}

void list_fields(auto& form, SizeRange& range) {
  form.required("name", range.name);
  form.required("from", range.from);
  form.if_set("to", range.to);
  form.if_set("passes", range.passes);
}

void list_fields(auto& form, FaultExtent& extent) {
  form.if_set("sizes", extent.sizes);
  form.if_set("symptoms", extent.symptoms);
  form.if_set("variants", extent.variants);
  form.if_set("rate", extent.rate);
}

void list_fields(auto& form, Finding& finding) {
  form.derived("format", kReportFormat);
  form.required("id", finding.id);
  form.choice("kind", finding.kind, kKindNames);
  form.required("op", finding.op);
  form.required("target", finding.target);
  form.always("against_oracle", finding.against_oracle);
  form.if_set("known", finding.known_reason);
  form.if_set("in_baseline", finding.in_baseline);
  form.always("count", finding.count);
  form.always("call", finding.case_line);
  form.if_set("earlier_calls", finding.earlier_calls);
  form.always("message", finding.message);
  form.always("in_inference", finding.in_inference);
  form.always("needs", finding.needs);
  form.if_set("partly_shrunk", finding.is_partly_shrunk);
  form.if_set("unexamined", finding.unexamined);
  form.if_set("listed_as", finding.listed_as);
  form.if_set("site", finding.site);
  form.if_set("variant", finding.variant);
  form.if_set("setup", finding.setup);
  form.if_set("mismatch", finding.mismatch);
  form.if_set("diagnosis", finding.diagnosis);
  form.if_set("extent", finding.extent);
  form.always("oracles", finding.oracles);
  form.if_set("stands_alone", finding.stands_alone);
  form.always("replay", finding.replay);
  form.if_set("regenerate", finding.regenerate);
  form.if_set("source", finding.source);
  form.if_set("seed", finding.seed);
  form.if_set("index", finding.index);
  form.embedded("case", finding.case_json);
  form.embedded("original_case", finding.original_case_json);
  form.if_set("other_forms", finding.other_forms);
}

void list_fields(auto& form, KnownFinding& known) {
  form.required("id", known.id);
  form.required("reason", known.known_reason);
  form.choice("kind", known.kind, kKindNames);
  form.required("op", known.op);
  form.required("target", known.target);
  form.if_set("call", known.case_line);
  form.if_set("needs", known.needs);
  form.if_set("in_inference", known.in_inference);
  form.if_set("stands_alone", known.stands_alone);
  form.if_set("partly_shrunk", known.is_partly_shrunk);

  form.if_set("extent", known.extent);
  form.embedded("case", known.case_json);
}

void list_fields(auto& form, KnownFindings& known) {
  form.derived("format", kReportFormat);
  form.required("findings", known.entries);
}

void list_fields(auto& form, Tally& tally) {
  form.required("passed", tally.passed);
  form.required("failed", tally.failed);
  form.always("unsupported", tally.unsupported);
}

void list_fields(auto& form, Summary& summary) {
  form.derived("cases", summary.cases());
  list_fields(form, static_cast<Tally&>(summary));
  form.always("weak", summary.weak);
  form.always("seconds", summary.seconds);
}

void list_fields(auto& form, AnswerCounts& counts) {
  form.if_set("passed", counts.passed);
  form.if_set("failed", counts.failed);
  form.if_set("weak", counts.weak);
  form.if_set("rejected", counts.rejected);
  form.if_set("failed_invalid", counts.failed_invalid);
  form.if_set("skipped", counts.skipped);
  form.if_set("reason", counts.reason);
  form.if_set("rewritten", counts.rewritten);
  form.if_set("judged_elements", counts.judged_elements);
  form.if_set("unjudged_elements", counts.unjudged_elements);
}

void list_fields(auto& form, OperatorCounts& counts) {
  form.always("judged", counts.judged);
  form.if_set("skipped", counts.skipped);
  form.if_set("inference", counts.inference);
  form.if_set("runs", counts.runs);
}

void list_fields(auto& form, Participant& participant) {
  form.required("name", participant.name);
  form.always("version", participant.version);
  form.choice("role", participant.is_oracle, kRoleNames);
  form.always("variants", participant.variants);
  form.always("precision", participant.precision);
  form.if_set("contract", participant.contract);
  list_fields(form, participant.tally);
  form.rounded("seconds", participant.seconds);
  form.always("unsupported_reasons", participant.unsupported_reasons);
  form.if_set("exceptions", participant.exceptions);
  form.if_set("rewritings", participant.rewritings);
  form.if_set("idle_variants", participant.idle_variants);
  form.if_set("optional", participant.is_optional);
  form.if_set("operators", participant.operators);
  form.if_set("matrix", participant.matrix);
}

void list_fields(auto& form, GeneratorRun& run) {
  form.required("version", run.version);
  form.required("seed", run.seed);
  form.required("ops", run.ops);
  form.required("dtypes", run.dtypes);
  form.required("ranks", run.ranks);
  form.required("layouts", run.layouts);
  form.required("invalid_calls", run.invalid_calls);
  form.required("shape_only_calls", run.shape_only_calls);
  form.required("unknown_sizes", run.unknown_sizes);
  form.required("out_buffers", run.out_buffers);
  form.if_set("huge", run.huge);
  form.if_set("around", run.around);
  form.if_set("around_hash", run.around_hash);
}

void list_fields(auto& form, FeaturePairs& pairs) {
  form.required("features", pairs.features);
  form.required("counts", pairs.counts);
}

void list_fields(auto& form, Benchmark& benchmark) {
  form.required("name", benchmark.name);
  form.required("op", benchmark.op);
  form.if_set("dtype", benchmark.dtype);
  form.required("seconds", benchmark.seconds);
  form.always("variants", benchmark.variants);
  form.if_set("first_call_seconds", benchmark.first_call_seconds);
  form.if_set("peak", benchmark.peak);
  form.if_set("peak_seconds", benchmark.peak_seconds);
  form.if_set("caveat", benchmark.caveat);
}

void list_fields(auto& form, Hardware& hardware) {
  form.always("cpu", hardware.cpu);
  form.always("cores", hardware.cores);
  form.always("system", hardware.system);
}

void list_fields(auto& form, Shard& shard) {
  form.required("index", shard.index);
  form.required("count", shard.count);
}

void list_fields(auto& form, Request& request) {
  form.always("shard", request.shard);
  form.always("options", request.options);
  form.if_set("saved_cases", request.saved_cases);
}

void list_fields(auto& form, Part& part) {
  form.required("path", part.path);
  form.required("run", part.run);
  form.if_set("shard", part.shard);
  form.always("cases", part.cases);
  form.always("complete", part.complete);
  form.always("command", part.command);
  form.always("hardware", part.hardware);
}

void list_fields(auto& form, Comparison& comparison) {
  form.always("baseline", comparison.baseline);
  form.always("fixed", comparison.fixed);
  form.if_set("not_retried", comparison.not_retried);
}

void list_fields(auto& form, Report& report) {
  form.derived("format", kReportFormat);
  form.required("summary", report.summary);
  form.always("complete", report.complete);
  form.always("command", report.command);
  form.group("versions", [&](auto& versions) {
    versions.always("opjury", report.version);
    versions.always("compiler", report.compiler);
  });
  form.always("hardware", report.hardware);
  form.if_set("request", report.request);
  form.if_set("parts", report.parts);
  form.if_set("generator", report.generator);
  form.if_set("suite_version", report.suite_version);
  form.if_set("benchmark_threads", report.benchmark_threads);
  form.if_set("min_judged", report.min_judged);
  form.always("errors", report.errors);
  form.if_set("warnings", report.warnings);
  form.required("findings", report.findings);
  form.if_set("no_longer_failing", report.no_longer_failing);
  form.if_set("comparison", report.comparison);
  form.always("targets", report.participants);
  form.if_set("benchmarks", report.benchmarks);
  form.rounded("stage_seconds", report.stage_seconds);
  form.if_set("coverage", report.coverage);
}

}  // namespace opjury::reports
