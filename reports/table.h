#pragma once

#include <string>
#include <vector>

namespace opjury::reports {

using Rows = std::vector<std::vector<std::string>>;

// The first column is aligned left and the others right.
std::string table_text(const Rows& rows);

}  // namespace opjury::reports
