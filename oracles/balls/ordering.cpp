// Sorting. The parameters are the axis, whether the order descends, and what becomes of exact ties.
// A NaN is above every number.

#include <numeric>

#include "oracles/balls/arithmetic.h"
#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// A line's elements, negated if the order descends.
class Ranking {
 public:
  Ranking(Line line, bool descends) : order(line.size), descends_(descends) {
    keys.reserve(line.size);
    for (int64_t i = 0; i < line.size; ++i) keys.push_back(signed_for_order(line[i]));
    is_judged = std::ranges::all_of(keys, &Ball::is_judged);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, [&](int64_t a, int64_t b) { return precedes(keys[a].mid, keys[b].mid); });
  }

  Ball signed_for_order(Ball ball) const { return descends_ ? negated(ball) : ball; }

  bool precedes(double a, double b) const {
    if (!std::isnan(a) && !std::isnan(b)) return a < b;
    return std::isnan(a) != std::isnan(b) && std::isnan(a) == descends_;
  }

  std::vector<double> sorted(double (Ball::*end)() const) const {
    std::vector<double> ends;
    ends.reserve(order.size());
    for (int64_t index : order) ends.push_back((keys[index].*end)());
    std::ranges::sort(ends, [&](double a, double b) { return precedes(a, b); });
    return ends;
  }

  std::vector<Ball> keys;
  Dims order;
  bool is_judged;

 private:
  bool descends_;
};

// Whatever the order of the elements, the k-th lies between the k-th low end and the k-th high one.
Balls sorted_values(Application& call) {
  return call.along_axis(std::nullopt, [&](Line from, Line to) {
    const Ranking ranking(from, call.parameter(1) != 0);
    const std::vector<double> lows = ranking.sorted(&Ball::low);
    const std::vector<double> highs = ranking.sorted(&Ball::high);
    for (int64_t k = 0; k < from.size; ++k) {
      const Ball key = ranking.keys[ranking.order[k]];
      const Ball ball = std::isnan(key.mid) ? key : spanning(key.mid, lows[k], highs[k]);
      to[k] = ranking.is_judged ? ranking.signed_for_order(ball) : unjudged();
    }
  });
}

// Elements whose balls chain together may come in any order among themselves.
void write_positions(const Ranking& ranking, bool keeps_ties, Line to) {
  const std::vector<double> lows = ranking.sorted(&Ball::low);
  const std::vector<double> highs = ranking.sorted(&Ball::high);
  for (int64_t start = 0, end = 1; start < to.size; start = end++) {
    while (end < to.size && !(ranking.is_judged && ranking.precedes(highs[end - 1], lows[end])))
      ++end;
    const std::span run(ranking.order.begin() + start, ranking.order.begin() + end);
    const bool is_settled = keeps_ties && std::ranges::all_of(run, [&](int64_t index) {
                              return ranking.keys[index].is_exact();
                            });
    const auto [least, most] = std::ranges::minmax(run);
    for (int64_t k = start; k < end; ++k) {
      const auto index = static_cast<double>(ranking.order[k]);
      to[k] = is_settled ? Ball{index}
                         : spanning(index, static_cast<double>(least), static_cast<double>(most));
    }
  }
}

// Equal integers are groups, such as the tokens of one expert. A reference that goes on to compute
// with their order means PyTorch's, or gets the same result in any other.
bool ties_keep_their_order(const Application& call) {
  enum Ties : uint8_t { open, stable, stable_for_arithmetic };
  return call.parameter(2) == stable ||
         (call.parameter(2) == stable_for_arithmetic && call.rounding.may_be_regrouped);
}

Balls sorted_positions(Application& call) {
  const bool keeps_ties = ties_keep_their_order(call);
  return call.along_axis(std::nullopt, [&](Line from, Line to) {
    write_positions(Ranking(from, call.parameter(1) != 0), keeps_ties, to);
  });
}

// Which elements may come first. Comparing them with their own extreme would leave even a clear
// winner in doubt.
template <class Visit>
void for_each_contender(Line line, bool descends, Visit&& visit) {
  const auto key = [&](int64_t i) { return descends ? line[i] : negated(line[i]); };
  double bar = -HUGE_VAL;
  bool has_nan = false;
  bool are_judged = true;
  for (int64_t i = 0; i < line.size; ++i) {
    bar = std::max(bar, key(i).low());
    has_nan |= std::isnan(key(i).mid);
    are_judged &= key(i).is_judged();
  }
  for (int64_t i = 0; i < line.size; ++i) {
    if (!are_judged || (has_nan ? std::isnan(key(i).mid) : key(i).high() >= bar)) visit(i, key(i));
  }
}

Balls first_position(Application& call) {
  const bool keeps_ties = ties_keep_their_order(call);
  return call.along_axis(1, [&](Line from, Line to) {
    Dims contenders;
    bool is_settled = keeps_ties;
    int64_t best = 0;
    double best_key = -HUGE_VAL;
    for_each_contender(from, call.parameter(1) != 0, [&](int64_t i, Ball key) {
      if (contenders.empty() || key.mid > best_key)
        std::tie(best, best_key) = std::pair(i, key.mid);
      contenders.push_back(i);
      is_settled &= key.is_exact();
    });
    if (is_settled && !contenders.empty()) contenders = {best};
    to[0] = contenders.empty()
                ? unjudged()
                : spanning(static_cast<double>(best), static_cast<double>(contenders.front()),
                           static_cast<double>(contenders.back()));
  });
}

Balls is_first(Application& call) {
  return call.along_axis(std::nullopt, [&](Line from, Line to) {
    int64_t count = 0;
    bool are_exact = true;
    double best = -HUGE_VAL;
    for_each_contender(from, call.parameter(1) != 0, [&](int64_t, Ball key) {
      ++count;
      are_exact &= key.is_exact();
      best = std::max(best, key.mid);
    });
    for_each_contender(from, call.parameter(1) != 0, [&](int64_t i, Ball key) {
      to[i] = {key.mid == best ? 1.0 : 0, (count == 1 && key.is_judged()) || are_exact ? 0 : 1.0};
    });
  });
}

}  // namespace

Primitives ordering_primitives() {
  return {{"sort", Primitive::decision, 1, sorted_values, 16},
          {"argsort", Primitive::decision, 1, sorted_positions, 16},
          {"argfirst", Primitive::decision, 1, first_position},
          {"is_first", Primitive::decision, 1, is_first, 2}};
}

}  // namespace opjury::balls
