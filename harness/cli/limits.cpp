#include "harness/cli/command_line.h"

namespace opjury::harness {

std::vector<CLI::Option*> add_limit_options(CLI::App&, Limits&) { return {}; }

}  // namespace opjury::harness
