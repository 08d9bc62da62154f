// Gathers and scatters along the axis in the first parameter. An index may count from the end.

#include "oracles/balls/arithmetic.h"
#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// The first and the last position that an index may mean.
std::pair<int64_t, int64_t> reach_of(Ball index, int64_t size) {
  const auto end = static_cast<double>(size);
  if (index.is_exact()) {
    // The call was recorded on other values.
    if (!(index.mid >= -end && index.mid < end)) throw PathInDoubt{};
    const int64_t position = std::llrint(index.mid < 0 ? index.mid + end : index.mid);
    return {position, position};
  }
  if (!index.is_finite() || index.mid < 0 || index.mid >= end) return {0, size - 1};
  return {std::llrint(std::max(index.low(), 0.0)), std::llrint(std::min(index.high(), end - 1))};
}

std::vector<Line> lines_beside(const Balls& tensor, Dims shape, int64_t axis) {
  require(tensor.shape.size() == shape.size(), "the index has the operand's rank");
  shape[axis] = tensor.shape[axis];
  require(tensor.shape == shape, "the index has the operand's other sizes");
  return tensor.lines(axis);
}

Balls gather(Application& call) {
  const Balls& source = call.operands[0];
  const Balls& index = call.operands[1];
  const int64_t axis = call.parameter(0);
  index.mark_read();
  const std::vector<Line> from = source.lines(axis);
  const std::vector<Line> indices = lines_beside(index, source.shape, axis);
  Balls result(source.dtype, index.shape, source.storage->is_computed);
  const std::vector<Line> to = result.lines(axis);
  bool has_doubt = false;
  for (size_t line = 0; line < from.size(); ++line) {
    for (int64_t i = 0; i < to[line].size; ++i) {
      to[line][i] = unjudged();
      has_doubt |= !indices[line][i].is_exact();
      if (!indices[line][i].is_exact()) continue;
      const Ball& chosen = from[line][reach_of(indices[line][i], from[line].size).first];
      source.mark_read(chosen);
      to[line][i] = chosen;
    }
  }
  if (has_doubt) source.mark_read();
  return result;
}

// `combine` takes the element that was there, and all those that go to its place.
template <class Combine>
Balls scatter_by(Application& call, Combine combine) {
  const int64_t axis = call.parameter(0);
  const Balls& index = call.operands[1];
  const Balls& source = call.operands[2];
  require(index.shape == source.shape, "there is an index for each value");
  Balls result = std::move(call.operands[0]).writable();
  result.storage->is_computed = true;
  const std::vector<Line> to = result.lines(axis);
  const std::vector<Line> indices = lines_beside(index, result.shape, axis);
  const std::vector<Line> from = source.lines(axis);
  std::vector<std::pair<int64_t, int64_t>> moves;
  std::vector<std::pair<int64_t, int64_t>> doubts;
  std::vector<Ball> arrivals;
  for (size_t line = 0; line < to.size(); ++line) {
    moves.clear();
    doubts.clear();
    for (int64_t i = 0; i < from[line].size; ++i) {
      const auto reach = reach_of(indices[line][i], to[line].size);
      if (indices[line][i].is_exact()) moves.emplace_back(reach.first, i);
      if (!indices[line][i].is_exact()) doubts.push_back(reach);
    }
    std::ranges::sort(moves);
    for (size_t i = 0; i < moves.size(); ++i) {
      const auto [place, origin] = moves[i];
      arrivals.push_back(from[line][origin]);
      if (i + 1 < moves.size() && moves[i + 1].first == place) continue;
      to[line][place] = combine(to[line][place], arrivals);
      arrivals.clear();
    }
    std::ranges::sort(doubts);
    int64_t next = 0;
    for (const auto& [first, last] : doubts) {
      for (next = std::max(next, first); next <= last; ++next) to[line][next] = unjudged();
    }
  }
  return result;
}

// Any of several writes to one place may come last.
Balls scatter(Application& call) {
  return scatter_by(call, [](Ball, std::span<const Ball> arrivals) {
    Ball result = arrivals.back();
    for (Ball other : arrivals.first(arrivals.size() - 1)) result = either(result, other);
    return result;
  });
}

// Atomic additions round to the result's dtype each time, and so does PyTorch.
Balls scatter_add(Application& call) {
  const Rounding& rounding = call.rounding;
  return scatter_by(call, [&](Ball first, std::span<const Ball> arrivals) {
    if (arrivals.size() == 1) return added(rounding, first, arrivals[0]);
    BallSum sum;
    sum.add(first);
    for (Ball term : arrivals) sum.add(term);
    return sum.total(rounding, rounding.stored.value_or(rounding.accumulator));
  });
}

template <class Rule>
Balls scatter_folding(Application& call, Rule rule) {
  return scatter_by(call, [&](Ball result, std::span<const Ball> arrivals) {
    for (Ball other : arrivals) result = rule(result, other);
    return result;
  });
}

Balls scatter_prod(Application& call) {
  return scatter_folding(call, [&](Ball a, Ball b) { return multiplied(call.rounding, a, b); });
}

Balls scatter_max(Application& call) { return scatter_folding(call, larger); }
Balls scatter_min(Application& call) { return scatter_folding(call, smaller); }

}  // namespace

Primitives indexing_primitives() {
  return {{"gather", Primitive::view, 2, gather},
          {"scatter", Primitive::move, 3, scatter, 4},
          {"scatter_add", Primitive::arithmetic, 3, scatter_add, 2},
          {"scatter_prod", Primitive::arithmetic, 3, scatter_prod, 2},
          {"scatter_max", Primitive::decision, 3, scatter_max, 2},
          {"scatter_min", Primitive::decision, 3, scatter_min, 2}};
}

}  // namespace opjury::balls
