#include "harness/cli/command_line.h"

namespace opjury::harness {

void add_report(CLI::App&, CommandLine&) {}

}  // namespace opjury::harness
