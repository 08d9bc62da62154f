#include "harness/frontends/cli/command_line.h"

namespace opjury::harness {

std::vector<CLI::Option*> add_limit_options(CLI::App& command, Limits& limits) {
  const auto count = count_between(1, INT64_MAX);
  return {add_parsed(command, kElementsFlag, "N", limits.elements, count,
                     "The most elements in a saved case's tensors (default: 2^28, about 2.7e8)"),
          add_parsed(command, kWorkFlag, "N", limits.work, count,
                     "The most multiplications in a saved case (default: 2^36, about 6.9e10)"),
          add_parsed(command, kBufferBytesFlag, "SIZE", limits.buffer_bytes, parse_bytes,
                     "The most memory in a saved case's buffers (default: 8G)"),
          add_parsed(command, kFileBytesFlag, "SIZE", limits.file_bytes, parse_bytes,
                     "The largest text file to read (default: 1G)")};
}

}  // namespace opjury::harness
