#pragma once

// What a worker leaves behind when an instruction faults. Python workers load this as a library of
// its own, so it uses nothing else here.

#include <cstdint>

namespace opjury::harness {

struct FaultNote {
  // In the arena's file, whose first page is otherwise only a guard.
  static constexpr int64_t kPlace = 64;
  enum Access : uint8_t { none, unknown, read, write };

  int64_t address = 0;  // from the start of the arena
  Access access = none;
  // The instruction's library and its offset there, which no choice of addresses changes.
  char site[256] = {};
  char function[256] = {};
};

}  // namespace opjury::harness

// From now on a fault writes a note to `arena`, which is mapped at `*base`. The signal then goes on
// to the handler that it had.
extern "C" [[gnu::visibility("default")]] void opjury_note_faults(int arena, void* const* base);
