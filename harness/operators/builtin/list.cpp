#include "harness/operators/registry.h"

namespace opjury::harness {

Operator conv_operator();
Operator conv_transpose_operator();
Operator max_pool_operator();
Operator avg_pool_operator();
Operator adaptive_avg_pool_operator();
Operator concat_operator();
Operator stack_operator();
Operator gemm_operator();
Operator dot_operator();
Operator activation_operator();
Operator abs_operator();
Operator reshape_operator();
Operator index_select_operator();
Operator reflection_pad_operator();
Operator reduce_max_operator();
Operator reduce_min_operator();
Operator var_mean_operator();
Operator inverse_operator();
Operator eigh_operator();
Operator bernoulli_operator();
Operator softmax_operator();

// Seeds depend on this order, so a new operator goes last.
std::deque<Operator> builtin_operators() {
  return {
      conv_operator(),
      conv_transpose_operator(),
      max_pool_operator(),
      avg_pool_operator(),
      adaptive_avg_pool_operator(),
      concat_operator(),
      stack_operator(),
      gemm_operator(),
      dot_operator(),
      activation_operator(),
      abs_operator(),
      reshape_operator(),
      index_select_operator(),
      reflection_pad_operator(),
      reduce_max_operator(),
      reduce_min_operator(),
      var_mean_operator(),
      inverse_operator(),
      eigh_operator(),
      bernoulli_operator(),
      softmax_operator(),
  };
}

const Operator& plainest_operator() { return operator_named("abs"); }

}  // namespace opjury::harness
