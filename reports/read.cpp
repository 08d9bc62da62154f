#include "reports/read.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/text.h"
#include "reports/fields.h"
#include "reports/json_file.h"

namespace opjury::reports {
namespace {

// Far above any run's counts, and low enough that those of many reports can be summed.
constexpr int64_t kLargestCount = int64_t{1} << 48;

bool is_count(int64_t number) { return number >= 0 && number <= kLargestCount; }

// What the code that uses a report relies on, beyond the types of the fields.
void check_read(const Field&, const auto&) {}

void check_read(const Field& field, const std::derived_from<Tally> auto& tally) {
  if (!is_count(tally.passed) || !is_count(tally.failed) || !is_count(tally.unsupported))
    field.fail("a count is negative or too large");
}

void check_counts(const Field& field, std::initializer_list<int64_t> numbers, const Counts& named) {
  const auto is_named_count = [](const auto& entry) { return is_count(entry.second); };
  if (!std::ranges::all_of(numbers, is_count) || !std::ranges::all_of(named, is_named_count))
    field.fail("a count is negative or too large");
}

void check_read(const Field& field, const AnswerCounts& counts) {
  check_counts(field,
               {counts.passed, counts.failed, counts.weak, counts.rejected, counts.failed_invalid,
                counts.rewritten, counts.judged_elements, counts.unjudged_elements},
               counts.skipped);
}

void check_read(const Field& field, const OperatorCounts& counts) {
  check_counts(field, {counts.judged}, counts.skipped);
}

void check_read(const Field& field, const Participant& participant) {
  check_read(field, participant.tally);
  for (const Counts* named : {&participant.exceptions, &participant.rewritings})
    check_counts(field, {}, *named);
}

void check_read(const Field& field, const SizeRange& range) {
  if (range.from < 0 || range.to.value_or(range.from) < range.from)
    field.fail("'from' must be from 0 to 'to'");
}

void check_read(const Field& field, const FaultExtent& extent) {
  if (extent.rate && !(*extent.rate > 0 && *extent.rate <= 1))
    field.at("rate").fail_expecting("a share above 0 and up to 1");
}

void check_read(const Field& field, const std::derived_from<Finding> auto& finding) {
  constexpr size_t kLongestId = 64;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  // It names a file.
  const std::string& id = finding.id;
  if (id.empty() || id.size() > kLongestId || !std::ranges::all_of(id, is_plain))
    field.at("id").fail_expecting("letters and digits, such as 5c1f09ab");
  if (!is_count(finding.count)) field.at("count").fail_expecting("a number of cases");
  if (finding.case_json.empty()) field.fail("the field 'case' is missing");
}

void check_read(const Field& field, const Excerpt& excerpt) {
  double elements = 1;
  for (int64_t extent : excerpt.extent)
    elements *= static_cast<double>(std::max<int64_t>(extent, 0));
  const size_t rank = excerpt.shape.size();
  const size_t size = excerpt.heat.size();
  if (excerpt.origin.size() != rank || excerpt.extent.size() != rank ||
      excerpt.expected.size() != size || excerpt.actual.size() != size ||
      elements != static_cast<double>(size)) {
    field.fail("its lists do not fit its extent");
  }
}

void check_read(const Field& field, const FeaturePairs& pairs) {
  bool is_triangle = pairs.counts.size() == pairs.features.size();
  for (size_t row = 0; row < pairs.counts.size(); ++row)
    is_triangle = is_triangle && pairs.counts[row].size() == row + 1;
  if (!is_triangle) field.at("counts").fail("each feature needs a row, one longer than the last");
}

void check_read(const Field& field, const Request& request) {
  if (!is_count(request.saved_cases)) field.at("saved_cases").fail_expecting("a number of cases");
}

void check_read(const Field& field, const Shard& shard) {
  if (shard.index < 1 || shard.index > shard.count) field.fail("'index' must be from 1 to 'count'");
}

class FieldReader {
 public:
  explicit FieldReader(const Field& object) : object_(object) {}

  void required(const char* key, auto& value) { read(object_.at(key), value); }
  void always(const char* key, auto& value) {
    if (const std::optional<Field> field = object_.find(key)) read(*field, value);
  }
  void if_set(const char* key, auto& value) { always(key, value); }
  void rounded(const char* key, auto& value) { always(key, value); }
  void derived(const char*, int64_t) {}
  template <class T>
  void choice(const char* key, T& value, std::span<const std::string_view> names) {
    value = static_cast<T>(object_.at(key).choice(names));
  }
  void embedded(const char* key, std::string& text) {
    const std::optional<Field> field = object_.find(key);
    if (!field) return;
    if (!field->json().is_object()) field->fail_expecting("an object");
    text = compact_text(field->json());
  }
  void group(const char* key, const auto& list_members) {
    if (const std::optional<Field> field = object_.find(key)) {
      FieldReader members(*field);
      list_members(members);
    }
  }

  static void read(const Field& field, std::string& text) { text = field.text(); }
  static void read(const Field& field, bool& flag) { flag = field.flag(); }
  static void read(const Field& field, int64_t& number) { number = field.integer(); }
  static void read(const Field& field, uint64_t& seed) { seed = field.seed(); }
  static void read(const Field& field, int& number) {
    number = static_cast<int>(field.integer(0, INT32_MAX));
  }
  static void read(const Field& field, double& number) {
    if (!field.json().is_number()) field.fail_expecting("a number");
    number = field.json().get<double>();
  }
  template <class T>
  static void read(const Field& field, std::optional<T>& value) {
    read(field, value.emplace());
  }
  template <class T>
  static void read(const Field& field, std::vector<T>& items) {
    for (const Field& item : field.items()) read(item, items.emplace_back());
  }
  template <class T>
  static void read(const Field& field, std::map<std::string, T>& entries) {
    for (const auto& [key, entry] : field.entries()) read(entry, entries[key]);
  }
  template <class T>
  static void read(const Field& field, T& object) {
    FieldReader reader(field);
    list_fields(reader, object);
    check_read(field, object);
  }

 private:
  const Field& object_;
};

template <class T>
T read_document(const Field& root, T value = {}) {
  check_format(root);
  FieldReader::read(root, value);
  return value;
}

Report read_report(const Field& root) {
  if (!root.find("summary")) root.fail("not a report: it has no 'summary'");
  return read_document(root, Report{.complete = true});
}

KnownFindings read_known_findings(const Field& root) {
  auto known = read_document<KnownFindings>(root);
  const Field list = root.at("findings");
  const std::vector<Field> items = list.items();
  for (size_t i = 0; i < items.size(); ++i) {
    KnownFinding& entry = known.entries[i];
    entry.op = lowercase(entry.op);
    // Letter case counts only in a path.
    if (!is_file_target(entry.target)) entry.target = lowercase(entry.target);
    if (entry.known_reason.find_first_not_of(" \t\r\n") == std::string::npos)
      items[i].at("reason").fail("say why this failure is accepted");
  }
  return known;
}

auto load_with(const std::filesystem::path& path, const auto& read_root) {
  decltype(read_root(std::declval<Field>())) value;
  read_json_file(path, [&](const Field& root) { value = read_root(root); });
  return value;
}

}  // namespace

void check_format(const Field& root) {
  if (const auto format = root.find("format"); format && format->integer(1) > kReportFormat)
    format->fail(fmt::format("version {} needs a newer opjury", format->integer()));
}

Finding read_finding(const Field& field) { return read_document<Finding>(field); }

Report load_report(const std::filesystem::path& path) { return load_with(path, read_report); }

KnownFindings load_known_findings(const std::filesystem::path& path) {
  // A file that was only touched has no entries yet.
  std::error_code not_a_file;
  if (std::filesystem::file_size(path, not_a_file) == 0) return {};
  return load_with(path, read_known_findings);
}

std::vector<Finding> load_findings(const std::filesystem::path& path) {
  return load_with(path, [](const Field& root) {
    std::vector<Finding> findings;
    if (const std::optional<Field> list = root.find("findings")) {
      for (const Field& item : list->items()) findings.push_back(read_finding(item));
    } else {
      findings.push_back(read_finding(root));
    }
    return findings;
  });
}

}  // namespace opjury::reports
