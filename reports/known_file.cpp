#include "reports/known_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/text.h"
#include "reports/files.h"
#include "reports/json_file.h"
#include "reports/read.h"

namespace opjury::reports {
namespace {

// In whichever letter case the file has it, or else a new one.
Json& member_named(Json& object, std::string_view name) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (lowercase(member.key()) == name) return *member;
  }
  return object[std::string(name)];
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
    // The fault may have changed since it was last accepted. The user's own fields stay.
    Json& kept = list[same - entries.begin()];
    for (const auto& field : alone["findings"][0].items())
      member_named(kept, field.key()) = field.value();
  } else if (!entries.empty()) {
    list.push_back(alone["findings"][0]);
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(absolute(path));
  create_folder(target.parent_path());
  write_atomically(target, readable_text(file));
  return same == entries.end();
}

}  // namespace opjury::reports
