#include "harness/frontends/cli/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>

#include <fstream>
#include <thread>

namespace opjury::harness {

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0
             ? CPU_COUNT(&cores)
             : static_cast<int>(std::thread::hardware_concurrency());
}

reports::Hardware this_hardware() {
  utsname system{};
  uname(&system);
  reports::Hardware hardware{
      system.machine, available_cores(),
      fmt::format("{} {} {}", system.sysname, system.release, system.machine)};
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) hardware.cpu = line.substr(line.find(':') + 2);
  }
  return hardware;
}

}  // namespace opjury::harness
