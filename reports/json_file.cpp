#include "reports/json_file.h"

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "reports/bad_input.h"

namespace opjury::reports {

Json read_json_file(const std::filesystem::path& path) {
  constexpr int kDeepestNesting = 64;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw BadInput(std::strerror(errno));
  try {
    return Json::parse(file, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > kDeepestNesting) throw BadInput("the JSON is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] ..."
    throw BadInput(std::string(message.substr(message.find(' ') + 1)));
  } catch (const std::ios_base::failure& error) {
    throw BadInput(error.code().message());
  }
}

}  // namespace opjury::reports
