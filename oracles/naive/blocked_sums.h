#pragma once

// The sums of products of a large call, many at a time and in vectors. Each adds its terms in the
// order of the plain loops, and each product is exact, so the results are the same to the last bit.

#include <functional>
#include <span>
#include <vector>

#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {

enum class Summing : uint8_t { plain, blocked };

// Whether all values are finite, and so narrow that a double holds their products.
bool can_sum_in_blocks(Inputs inputs);
// For a call that takes this many products, in which each factor meets this many columns.
Summing summing_for(Inputs inputs, double products, int64_t columns);

// The operators that can do either. `blocked` needs `can_sum_in_blocks`.
Reference convolution(const Checker& check, Inputs inputs, const Specs& outputs, bool is_transposed,
                      Summing summing);
Reference matrix_product(const Checker& check, Inputs inputs, const Specs& outputs,
                         Summing summing);

// A matrix of weights, each of whose columns is multiplied by rows of factors.
class BlockedSums {
 public:
  // The most rows that `add_up` takes at once.
  static constexpr int64_t kRows = 96;
  static constexpr int64_t kPanelColumns = 16;

  // Each column's sums start with its entry of `first_terms`, if there are any.
  template <class Weight>
  BlockedSums(int64_t depth, int64_t columns, std::span<const double> first_terms,
              const Weight& weight_at)
      : BlockedSums(depth, columns, first_terms) {
    for (int64_t first = 0; first < columns; first += kPanelColumns) {
      double* next = &panels_[first * depth];
      for (int64_t place = 0; place < depth; ++place, next += kPanelColumns) {
        for (int64_t column = first; column < std::min(columns, first + kPanelColumns); ++column) {
          next[column - first] = weight_at(place, column);
          nonzero_[column * words_ + place / 64] |= uint64_t{next[column - first] != 0}
                                                    << place % 64;
        }
      }
    }
  }

  // A row has a factor for each of `places`, which are rows of the weights. `take` gets each
  // column's sums, one for each row.
  void add_up(int64_t rows, const double* factors, std::span<const int64_t> places,
              const std::function<void(int64_t column, std::span<const Sum> sums)>& take) const;

 private:
  BlockedSums(int64_t depth, int64_t columns, std::span<const double> first_terms);

  int64_t depth_;
  int64_t columns_;
  // A sum's bound counts its terms that are not 0, so each column has a bit for each place.
  int64_t words_;
  std::vector<uint64_t> nonzero_;
  // [panel][place][column], with zeros past the last column.
  std::vector<double> panels_;
  std::vector<double> first_terms_;
};

}  // namespace opjury::naive
