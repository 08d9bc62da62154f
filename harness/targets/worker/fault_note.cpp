#include "harness/targets/worker/fault_note.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace opjury::harness {
namespace {

// A signal handler has no other way to reach these.
int noted_file = -1;
void* const* noted_base = nullptr;
struct sigaction earlier_actions[NSIG];

void leave(const FaultNote& note) {
  [[maybe_unused]] const ssize_t written =
      pwrite(noted_file, &note, sizeof note, FaultNote::kPlace);
}

void note_fault(int signal, siginfo_t* fault, void* context) {
  sigaction(signal, &earlier_actions[signal], nullptr);
  // A faulting instruction runs again when this returns. A signal that was sent does not come
  // again.
  if (fault->si_code <= 0) return static_cast<void>(raise(signal));
  FaultNote note{static_cast<int64_t>(reinterpret_cast<uintptr_t>(fault->si_addr) -
                                      reinterpret_cast<uintptr_t>(*noted_base)),
                 FaultNote::unknown};
  [[maybe_unused]] const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  uintptr_t instruction = 0;
#if defined(__x86_64__)
  constexpr greg_t kWriteBit = 2;
  note.access = (machine.gregs[REG_ERR] & kWriteBit) != 0 ? FaultNote::write : FaultNote::read;
  instruction = machine.gregs[REG_RIP];
#elif defined(__aarch64__)
  instruction = machine.pc;
#endif
  // What follows is not safe after every fault, so the address goes first.
  leave(note);
  Dl_info place{};
  if (dladdr(reinterpret_cast<void*>(instruction), &place) == 0) return;  // NOLINT(*-int-to-ptr)
  std::snprintf(note.site, sizeof note.site, "%s+0x%zx", basename(place.dli_fname),
                instruction - reinterpret_cast<uintptr_t>(place.dli_fbase));
  if (place.dli_sname != nullptr)
    std::snprintf(note.function, sizeof note.function, "%s", place.dli_sname);
  leave(note);
}

}  // namespace
}  // namespace opjury::harness

void opjury_note_faults(int arena, void* const* base) {
  using namespace opjury::harness;
  const bool is_installed = noted_base != nullptr;
  noted_file = arena;
  noted_base = base;
  if (is_installed) return;
  struct sigaction action {};
  action.sa_sigaction = note_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigaction(signal, &action, &earlier_actions[signal]);
}
