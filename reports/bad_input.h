#pragma once

#include <stdexcept>

namespace opjury::reports {

// Something that the user must correct. The message names the place and the cause.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace opjury::reports
