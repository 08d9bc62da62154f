#pragma once

#include <csignal>

namespace opjury::harness {

// Has a keeper end its worker. It also gets this when the harness dies.
inline constexpr int kEndWorker = SIGHUP;

// Forks, and returns only in the child. The parent stays as its keeper: it adopts the processes
// that the child leaves behind, kills them once the child has ended, and then ends as the child
// did.
void fork_under_keeper();

}  // namespace opjury::harness
