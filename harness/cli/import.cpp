#include "harness/cli/command_line.h"

namespace opjury::harness {

void add_import(CLI::App&, CommandLine&) {}

}  // namespace opjury::harness
