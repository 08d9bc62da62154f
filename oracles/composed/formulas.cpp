#include "oracles/composed/formulas.h"

#include <algorithm>

namespace opjury::composed {
namespace {

Node saved(Node value) { return value.graph->saved(value); }

Dims with_rank(Dims shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Dims broadcast_shape(const Dims& a, const Dims& b) {
  Dims shape = with_rank(a, std::max(a.size(), b.size()));
  const Dims other = with_rank(b, shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
  }
  return shape;
}

// The strides are into the operand's elements in row-major order.
Node viewed(Node value, const Dims& shape, Dims strides, Pullback pullback = nullptr) {
  strides.insert(strides.begin(), 0);
  return value.graph->add_step("view", shape, {value}, strides, std::move(pullback));
}

Node expanded(Node value, const Dims& shape) {
  const Dims own = with_rank(value.shape(), shape.size());
  Dims strides = row_major_strides(own);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (own[axis] != shape[axis]) strides[axis] = 0;
  }
  return viewed(value, shape, strides);
}

// Undoes a broadcast, in one sum: a sum of sums would have a tighter bound than a kernel's one
// loop.
Node summed_to(Node gradient, const Dims& shape) {
  const Dims full = gradient.shape();
  const int64_t kept = element_count(shape);
  if (kept == element_count(full)) return reshaped(gradient, shape);
  const Dims own = with_rank(shape, full.size());
  const Dims strides = row_major_strides(full);
  Dims sizes;
  Dims steps;
  for (const bool is_kept : {true, false}) {
    for (size_t axis = 0; axis < full.size(); ++axis) {
      if ((own[axis] == full[axis]) != is_kept) continue;
      sizes.push_back(full[axis]);
      steps.push_back(strides[axis]);
    }
  }
  const Node rows = reshaped(viewed(gradient, sizes, steps), {kept, element_count(full) / kept});
  return reshaped(sum(rows, 1), shape);
}

Node binary(std::string_view primitive, Node a, Node b, const Pullback& pullback) {
  return a.graph->add_step(primitive, broadcast_shape(a.shape(), b.shape()), {a, b}, {},
                           [=](Node gradient, size_t operand) {
                             return summed_to(pullback(gradient, operand),
                                              (operand == 0 ? a : b).shape());
                           });
}

// For a step whose derivative follows from its result.
Node unary(std::string_view primitive, Node value, Dims parameters,
           const std::function<Node(Node gradient, Node result)>& pullback) {
  const Node result =
      value.graph->add_step(primitive, value.shape(), {value}, std::move(parameters));
  return value.graph->with_pullback(
      result, {value}, [=](Node gradient, size_t) { return pullback(gradient, result); });
}

Node plain(std::string_view primitive, Node value) {
  return value.graph->add_step(primitive, value.shape(), {value});
}

Dims softmax_parameters(Node logits, int64_t axis) {
  const bool rounds_each_step = size_of(logits.graph->working_dtype()) == 2;
  return {axis, rounds_each_step ? 1 : 0};
}

Dims leading(const Dims& shape) { return {shape.begin(), shape.end() - 2}; }

Dims matrices(Dims batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

// A kernel may have each element from a sum of as many as `terms`.
Node product(Node a, Node b, int64_t terms) {
  const Dims batch = broadcast_shape(leading(a.shape()), leading(b.shape()));
  const auto stacked = [&](Node factor) {
    const Dims shape = factor.shape();
    return reshaped(expanded(factor, matrices(batch, shape.end()[-2], shape.back())),
                    {element_count(batch), shape.end()[-2], shape.back()});
  };
  const Dims shape = matrices(batch, a.shape().end()[-2], b.shape().back());
  // A layer's weights are not copied for each matrix of the batch.
  if (element_count(batch) > 1 && element_count(leading(b.shape())) == 1) {
    const int64_t inner = a.shape().back();
    return reshaped(product(reshaped(a, {element_count(a.shape()) / inner, inner}),
                            reshaped(b, {inner, shape.back()}), terms),
                    shape);
  }
  const Node flat =
      a.graph->add_step("matmul", {element_count(batch), shape.end()[-2], shape.back()},
                        {stacked(a), stacked(b)}, {terms});
  return reshaped(flat, shape);
}

}  // namespace

Node reshaped(Node value, const Dims& shape) {
  if (value.shape() == shape) return value;
  return viewed(value, shape, row_major_strides(shape),
                [=](Node gradient, size_t) { return reshaped(gradient, value.shape()); });
}

Node transposed(Node value) {
  Dims shape = value.shape();
  Dims strides = row_major_strides(shape);
  for (Dims* list : {&shape, &strides}) std::swap(list->back(), list->end()[-2]);
  return viewed(value, shape, strides, [](Node gradient, size_t) { return transposed(gradient); });
}

Node operator+(Node a, Node b) {
  return binary("add", a, b, [](Node gradient, size_t) { return gradient; });
}

Node operator-(Node a, Node b) {
  return binary("sub", a, b, [](Node gradient, size_t operand) {
    return operand == 0 ? gradient : plain("neg", gradient);
  });
}

Node operator*(Node a, Node b) {
  return binary("mul", a, b, [=](Node gradient, size_t operand) {
    return gradient * saved(operand == 0 ? b : a);
  });
}

Node operator*(Node value, double factor) { return value * value.graph->number(factor); }

Node operator/(Node value, double divisor) {
  return binary("div", value, value.graph->number(divisor),
                [=](Node gradient, size_t) { return gradient / divisor; });
}

Node rsqrt(Node value) {
  return unary("rsqrt", value, {},
               [](Node gradient, Node root) { return root * root * root * gradient * -0.5; });
}

Node tanh(Node value) {
  return unary("tanh", value, {}, [](Node gradient, Node result) {
    return gradient * (result.graph->number(1) - result * result);
  });
}

Node sum(Node value, int64_t axis) {
  Dims shape = value.shape();
  shape[axis] = 1;
  return value.graph->add_step("sum", shape, {value}, {axis}, [=](Node gradient, size_t) {
    return expanded(gradient, value.shape());
  });
}

Node mean(Node value, int64_t axis) {
  return sum(value, axis) / static_cast<double>(value.shape()[axis]);
}

Node softmax(Node logits, int64_t axis) {
  return unary("softmax", logits, softmax_parameters(logits, axis),
               [=](Node gradient, Node weights) {
                 return weights * (gradient - sum(weights * gradient, axis));
               });
}

Node log_softmax(Node logits, int64_t axis) {
  return unary("log_softmax", logits, softmax_parameters(logits, axis),
               [=](Node gradient, Node logarithms) {
                 return gradient - plain("exp", logarithms) * sum(gradient, axis);
               });
}

Node matmul(Node a, Node b) {
  const int64_t inner = a.shape().back();
  return a.graph->with_pullback(product(a, b, inner), {a, b}, [=](Node gradient, size_t operand) {
    Graph& graph = *gradient.graph;
    const Node own = operand == 0 ? a : b;
    // A kernel may run one sum over all the matrices that share this operand.
    const int64_t sharers =
        element_count(leading(gradient.shape())) / element_count(leading(own.shape()));
    int64_t terms = sharers * gradient.shape().end()[operand == 0 ? -1 : -2];
    // Or it starts from the forward result, as FlashAttention's rowsum(dO * O) does.
    if (!graph.is_given(own)) terms = std::max(terms, inner);
    Node share = operand == 0 ? product(gradient, transposed(saved(b)), terms)
                              : product(transposed(saved(a)), gradient, terms);
    // Or it stores each matrix's share before it adds them up, as autograd does.
    if (sharers > 1)
      share = graph.cast(graph.cast(share, graph.data_dtype()), graph.working_dtype());
    return summed_to(share, own.shape());
  });
}

}  // namespace opjury::composed
