#pragma once

// What a plugin says of itself, under any ABI that there has been.

#include <string>

#include "harness/targets/target.h"
#include "opjury/plugin.h"

namespace opjury::harness {

// Throws BadInput, saying what to do, for a version that this build does not know.
void check_abi_version(uint32_t version);

// Throws BadInput for an unknown name, or where something is missing.
TargetInfo declared_info(const OpjuryPlugin& plugin, bool runs, const std::string& contract);

// For an attribute that a call sets. Throws Unsupported if the plugin would not look at it.
void refuse_if_unread(const TargetInfo& plugin, const std::string& op,
                      const std::string& attribute);

}  // namespace opjury::harness
