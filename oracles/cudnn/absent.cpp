// What a build without cuDNN's headers has in place of the adapter.

#include "ops/error.h"
#include "oracles/cudnn/cudnn.h"

namespace opjury::cudnn {

std::string version() { throw Unsupported("opjury was built without the headers of cuDNN 9"); }
std::set<std::string> operator_names() { return {}; }
std::vector<std::string> variant_names() { return {}; }
Work translate(const Job&) { throw Unsupported(version()); }

}  // namespace opjury::cudnn
