#pragma once

// The messages of messages.h as JSON, for a worker written in Python.

#include <optional>
#include <string>

#include "harness/targets/worker/arena.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

// Python is told every place in the arena, so that it need not work any out.
std::string python_request(const Request& request, const Arena& arena, Seconds timeout);

// Nothing for text that is no such message.
// A worker says this now and then while its target compiles. Its reply comes later.
bool is_compiling_note(const std::string& text);
std::optional<Reply> python_reply(const std::string& text);
std::optional<Greeting> python_greeting(const std::string& text);

}  // namespace opjury::harness
