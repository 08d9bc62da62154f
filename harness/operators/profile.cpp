#include "harness/operators/profile.h"

#include "ops/text.h"

namespace opjury::harness {

std::span<const Profile> profiles() {
  static const Profile kProfiles[] = {
      conv_profile(),
      conv_transpose_profile(),
      max_pool_profile(),
      avg_pool_profile(),
      adaptive_avg_pool_profile(),
      concat_profile(),
      stack_profile(),
      gemm_profile(),
      dot_profile(),
      activation_profile(),
      abs_profile(),
      reshape_profile(),
      index_select_profile(),
      reflection_pad_profile(),
      reduce_max_profile(),
      reduce_min_profile(),
      var_mean_profile(),
      inverse_profile(),
      eigh_profile(),
      bernoulli_profile(),
  };
  return kProfiles;
}

const Profile& profile_of(std::string_view op) {
  for (const Profile& profile : profiles()) {
    if (profile.name == op) return profile;
  }
  std::vector<std::string_view> names;
  for (const Profile& profile : profiles()) names.push_back(profile.name);
  throw BadInput("unknown operator '" + std::string(op) + "'; " + suggest(op, names));
}

}  // namespace opjury::harness
