#include <algorithm>
#include <map>
#include <numeric>

#include "oracles/naive/bounds.h"
#include "oracles/naive/gradient.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {
namespace {

// `divisor(position, taps inside the input)`
template <class Divisor>
Reference spread_averages(const Geometry& geometry, AxisTaps axis_taps, Inputs inputs,
                          const TensorSpec& output, Divisor&& divisor) {
  std::vector<Sum> sums(inputs[0].size());
  double count = 1;
  for_each_pooled(geometry, axis_taps, [&](int64_t i, int64_t plane, auto taps, int64_t position) {
    if (plane == 0) count = divisor(position, taps.size());
    for (const Tap& tap : taps) sums[plane + tap.input].add(inputs[1].reals[i] / count);
  });
  ReferenceOutput dx = bounded_output(output);
  const Arithmetic arithmetic(inputs, output.dtype);
  for (int64_t i = 0; i < std::ssize(sums); ++i) store(dx, i, sums[i].average(arithmetic, 1));
  // A kernel may add before it divides.
  double total = 0;
  for (double value : inputs[1].reals) total += std::isfinite(value) ? std::abs(value) : 0;
  if (total > arithmetic.accumulator().largest) std::ranges::fill(dx.bounds, kNotJudged);
  return reference_of(std::move(dx));
}

Reference avg_pool_backwards(const Checker& check, Inputs inputs, const Specs& outputs) {
  const PoolGeometry geometry = avg_pool_geometry(check);
  return spread_averages(geometry, sliding_taps, inputs, outputs[0],
                         [&](int64_t position, size_t) { return geometry.divisor(position); });
}

Reference adaptive_pool_backwards(const Checker& check, Inputs inputs, const Specs& outputs) {
  return spread_averages(adaptive_geometry(check), adaptive_taps, inputs, outputs[0],
                         [](int64_t, size_t taps) { return static_cast<double>(taps); });
}

// Where the gradients of a max pool's windows may go. That of a window with a tied maximum may go
// to any of the tied places, or be shared among them.
class MaximumRoutes {
 public:
  explicit MaximumRoutes(int64_t elements) : places_(elements), leaders_(elements) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  void add(std::span<const int64_t> maxima, double gradient) {
    places_[maxima[0]].first_takes_all.add(gradient);
    for (int64_t place : maxima) {
      Place& own = places_[place];
      own.takes_all.add(gradient);
      if (maxima.size() == 1) continue;
      own.is_tied = true;
      // How much more and less it may get than it does where the first takes all.
      ((gradient > 0) == (place != maxima[0]) ? own.more : own.less) += std::abs(gradient);
      leaders_[leader_of(place)] = leader_of(maxima[0]);
    }
  }

  void leave_out(int64_t place) { places_[place].is_judged = false; }

  Reference reference(const Arithmetic& arithmetic, const TensorSpec& output, bool whole) {
    ReferenceOutput dx = bounded_output(output);
    std::map<int64_t, std::vector<Tied>> ties;
    for (int64_t i = 0; i < std::ssize(places_); ++i) {
      const Place& own = places_[i];
      Truth truth = own.first_takes_all.total(arithmetic, whole);
      if (own.is_tied) {
        const Bound sharing = own.takes_all.average(arithmetic, 1).bound;
        const double slack = sharing.limit + arithmetic.stored_roundoff() * sharing.magnitude;
        truth.bound = {.limit = slack + std::max(own.more, own.less),
                       .magnitude = sharing.magnitude};
        const bool fits = sharing.magnitude + slack < float_format(output.dtype).largest;
        if (!fits) truth.bound = kNotJudged;
        ties[leader_of(i)].push_back(
            {i, truth.value, own.less, own.more, own.is_judged && fits ? slack : HUGE_VAL});
      }
      if (!own.is_judged) truth.bound = kNotJudged;
      store(dx, i, truth);
    }
    Reference reference = reference_of(std::move(dx));
    if (!ties.empty()) reference.check_property = std::bind_front(check_ties, std::move(ties));
    return reference;
  }

 private:
  struct Place {
    Sum first_takes_all;
    Sum takes_all;
    double more = 0;
    double less = 0;
    bool is_tied = false;
    bool is_judged = true;
  };
  struct Tied {
    int64_t place;
    double value, less, more;
    double slack;  // for rounding
  };

  // Places that windows tie together have one leader.
  int64_t leader_of(int64_t place) {
    while (leaders_[place] != place) place = leaders_[place] = leaders_[leaders_[place]];
    return place;
  }

  static std::optional<Violation> check_ties(const std::map<int64_t, std::vector<Tied>>& ties,
                                             std::span<const Values> actual) {
    for (const auto& [leader, places] : ties) {
      double surplus = 0;
      double slack = 0;
      for (const Tied& tied : places) {
        const double change = actual[0].reals[tied.place] - tied.value;
        if (change > tied.more + tied.slack || -change > tied.less + tied.slack)
          return Violation{0, tied.place, "no sharing among tied maxima gives this gradient"};
        surplus += change;
        slack += tied.slack;
      }
      if (std::abs(surplus) > slack) {
        return Violation{0, places.back().place,
                         "the gradients of tied maxima do not add up to those of their windows"};
      }
    }
    return std::nullopt;
  }

  std::vector<Place> places_;
  Dims leaders_;
};

Reference max_pool_backwards(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Values& x = inputs[0];
  MaximumRoutes routes(x.size());
  Dims maxima;
  const auto route = [&](int64_t i, int64_t plane, std::span<const Tap> taps, int64_t) {
    maxima.clear();
    for (const Tap& tap : taps) {
      const int64_t place = plane + tap.input;
      if (!maxima.empty() && beats(x, place, maxima[0])) maxima.clear();
      if (maxima.empty() || !beats(x, maxima[0], place)) maxima.push_back(place);
    }
    if (maxima.empty()) return;
    const double gradient = inputs[1].reals[i];
    routes.add(maxima, gradient);
    // A kernel may find the maximum again by equality, and multiply by the 0 or 1 that it gets.
    if (std::isfinite(gradient) && !std::isnan(x.reals[maxima[0]])) return;
    for (const Tap& tap : taps) routes.leave_out(plane + tap.input);
  };
  for_each_pooled(max_pool_geometry(check), sliding_taps, route);
  return routes.reference(Arithmetic(inputs, x.dtype), outputs[0], are_whole(inputs.last(1)));
}

}  // namespace

Oracle max_pool_gradient() {
  return gradient_oracle({kMaxPool.outputs, max_pool_backwards, kMaxPool.terms});
}

Oracle avg_pool_gradient() {
  return gradient_oracle({kAvgPool.outputs, avg_pool_backwards, kAvgPool.terms});
}

Oracle adaptive_avg_pool_gradient() {
  return gradient_oracle(
      {kAdaptiveAvgPool.outputs, adaptive_pool_backwards, kAdaptiveAvgPool.terms});
}

}  // namespace opjury::naive
