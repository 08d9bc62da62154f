#include "harness/operators/builtin/derived.h"
#include "oracles/composed/composition.h"
#include "oracles/naive/gradient.h"

namespace opjury::harness {

using Define = Operator();
Define conv_operator, conv_transpose_operator, max_pool_operator, avg_pool_operator,
    adaptive_avg_pool_operator, concat_operator, stack_operator, gemm_operator, dot_operator,
    activation_operator, abs_operator, reshape_operator, index_select_operator,
    reflection_pad_operator, reduce_max_operator, reduce_min_operator, var_mean_operator,
    inverse_operator, eigh_operator, bernoulli_operator;
Define softmax_operator, matmul_operator, layer_norm_operator, rms_norm_operator,
    attention_operator;
using Derive = Operator(const Operator& base);
Derive qlinear_conv_operator, qlinear_matmul_operator, max_pool_gradient_operator;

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
  using composed::gradient_oracle_of;
  list.insert(list.end(),
              {softmax_operator(), matmul_operator(), layer_norm_operator(), rms_norm_operator(),
               attention_operator(), qlinear_conv_operator(conv_operator()),
               qlinear_matmul_operator(matmul_operator()),
               gradient_operator(conv_operator(), naive::conv_gradient()),
               gradient_operator(conv_transpose_operator(), naive::conv_transpose_gradient()),
               max_pool_gradient_operator(max_pool_operator()),
               gradient_operator(avg_pool_operator(), naive::avg_pool_gradient()),
               gradient_operator(adaptive_avg_pool_operator(), naive::adaptive_avg_pool_gradient()),
               gradient_operator(matmul_operator(), naive::allowing_for_factoring(
                                                        gradient_oracle_of(composed::kMatmul))),
               gradient_operator(softmax_operator(), gradient_oracle_of(composed::kSoftmax)),
               gradient_operator(layer_norm_operator(), gradient_oracle_of(composed::kLayerNorm)),
               gradient_operator(rms_norm_operator(), gradient_oracle_of(composed::kRmsNorm)),
               gradient_operator(attention_operator(), gradient_oracle_of(composed::kAttention))});
  return list;
}

const Operator& plainest_operator() { return operator_named("abs"); }

}  // namespace opjury::harness
