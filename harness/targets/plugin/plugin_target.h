#pragma once

#include <memory>
#include <string>

#include "harness/targets/target.h"
#include "opjury/fuzz.h"

namespace opjury::harness {

// Throws BadInput, saying what to do, for a file that is no plugin of an ABI that this build takes.
std::unique_ptr<Target> load_plugin(const std::string& path);

// The same for one that is linked in: what opjury_plugin() returned, or null where there is none.
std::unique_ptr<Target> adopt_plugin(const OpjuryPlugin* plugin, const char* contract);

// `run` stands for the plugin's own, and may be empty.
std::unique_ptr<Target> make_plugin_target(const OpjuryPlugin& plugin, FuzzedKernel run,
                                           const std::string& contract = "");

}  // namespace opjury::harness
