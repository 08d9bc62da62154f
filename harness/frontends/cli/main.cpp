#include "harness/frontends/cli/cli.h"

int main(int argc, char** argv) {
  return opjury::harness::run_program(argc, argv, opjury::harness::builtin_targets());
}
