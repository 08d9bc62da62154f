#include "reports/known_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/text.h"
#include "reports/files.h"
#include "reports/json_file.h"
#include "reports/read.h"

namespace opjury::reports {
namespace {

// The reader has found it there, in some letter case.
Json& member_named(Json& object, std::string_view name) {
  auto member = object.begin();
  while (lowercase(member.key()) != name) ++member;
  return *member;
}

}  // namespace

bool add_known_finding(const std::filesystem::path& path, const KnownFinding& entry) {
  const std::vector<KnownFinding> entries =
      std::filesystem::exists(path) ? load_known_findings(path).entries : KnownFindings().entries;
  Json alone = Json::parse(known_findings_text({{entry}}));
  Json file = entries.empty() ? alone : read_json_file(path);
  const auto same = std::ranges::find(entries, entry.id, &Finding::id);
  Json& list = member_named(file, "findings");
  if (same != entries.end()) {
    member_named(list[same - entries.begin()], "reason") = entry.known_reason;
  } else if (!entries.empty()) {
    list.push_back(alone["findings"][0]);
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(absolute(path));
  create_folder(target.parent_path());
  write_atomically(target, readable_text(file));
  return same == entries.end();
}

}  // namespace opjury::reports
