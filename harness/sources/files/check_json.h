#pragma once

// A check's definition and its programs, as the Python package writes them and findings keep them.
// These throw BadInput.

#include "harness/operators/checks/recordings.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {

CheckDefinition read_definition(const std::string& name, const Field& root);
CheckSearch read_search(const Field& root, const CheckDefinition& definition);
Recording read_recording(const Field& root);

}  // namespace opjury::harness
