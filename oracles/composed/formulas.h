#pragma once

// The functions that references are written in. Each knows its derivative.

#include "oracles/composed/graph.h"

namespace opjury::composed {

Node reshaped(Node value, const Dims& shape);
// Swaps the last two axes.
Node transposed(Node value);

// The operands broadcast.
Node operator+(Node a, Node b);
Node operator-(Node a, Node b);
Node operator*(Node a, Node b);
Node operator*(Node value, double factor);
Node operator/(Node value, double divisor);

Node rsqrt(Node value);
Node tanh(Node value);

// These keep the axis, with the size 1.
Node sum(Node value, int64_t axis);
Node mean(Node value, int64_t axis);

Node softmax(Node logits, int64_t axis);
Node log_softmax(Node logits, int64_t axis);

// Of the last two axes. The others broadcast.
Node matmul(Node a, Node b);

}  // namespace opjury::composed
