#pragma once

#include "harness/targets/target.h"

namespace opjury::harness {

// A worker is this program again, started as `PROGRAM worker ROLE TARGET` with these files open.
inline constexpr const char* kWorkerCommand = "worker";
inline constexpr int kWorkerSocket = 3;
inline constexpr int kWorkerArena = 4;

// The worker's main loop, until the harness closes the socket. Gives the exit status. It runs in a
// child of this process, which first sends its id.
int serve(const std::function<std::unique_ptr<Target>()>& create_target);

}  // namespace opjury::harness
