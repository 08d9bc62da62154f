#include "harness/operators/registry.h"

namespace opjury::harness {

using Define = Operator();
Define conv_operator, conv_transpose_operator, max_pool_operator, avg_pool_operator,
    adaptive_avg_pool_operator, concat_operator, stack_operator, gemm_operator, dot_operator,
    activation_operator, abs_operator, reshape_operator, index_select_operator,
    reflection_pad_operator, reduce_max_operator, reduce_min_operator, var_mean_operator,
    inverse_operator, eigh_operator, bernoulli_operator;
Define softmax_operator;

std::deque<Operator> builtin_operators() {
  // Saved seeds depend on this list and on its order, so it never changes.
  std::deque<Operator> list{conv_operator(),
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
                            bernoulli_operator()};
  for (Operator& op : list) op.is_core = true;
  // Seeds depend on this order too, so a new operator goes last.
  list.push_back(softmax_operator());
  return list;
}

const Operator& plainest_operator() { return operator_named("abs"); }

}  // namespace opjury::harness
