// gemm in bf16 with up to four columns, as sums of A's columns. Reading A takes all the time, so it
// is read once, in order, and converted in registers.

#include "ops/cpu/copy.h"
#include "ops/cpu/gemm.h"

namespace opjury::ops::cpu {
namespace {

class ScaledColumns : MatrixProduct {
 public:
  ScaledColumns(const MatrixProduct& product, const Machine& machine)
      : MatrixProduct(product),
        isa_(machine.isa()),
        lanes_(isa_.f32.lanes),
        threads_(machine.threads_for_bytes(rows * depth * size_of(dtype))),
        block_vectors_(machine.block_size(
            rows / lanes_, Machine::l1_bytes() / 2 / (columns * lanes_ * size_of(accumulator)))) {}

  void run(Tensors inputs, Tensors outputs) const {
    RowBuffer b_buffer(isa_, &Loop::from, accumulator, columns * depth);
    const Address scales =
        b_buffer.read(address_of(inputs[b_input]), {{columns, b.column, 0}, {depth, b.row, 0}});
    const int64_t vectors = rows / lanes_;
    parallel_for(threads_, vectors, [&](Range share) {
      const Buffer sums(accumulator, columns * block_vectors_ * lanes_);
      const auto compute = [&](int64_t first, int64_t count) {
        add_up(address_of(inputs[a_input]) + first, scales, count, sums);
        copy_elements(isa_, sums.start(), address_of(outputs[0]) + first * c.row,
                      {{columns, count, c.column}, {count, 1, c.row}});
      };
      for (int64_t vector = share.begin; vector < share.end; vector += block_vectors_)
        compute(vector * lanes_, std::min(block_vectors_, share.end - vector) * lanes_);
      // The last vector moves back to fit.
      if (share.end == vectors && rows % lanes_ != 0) compute(rows - lanes_, lanes_);
    });
  }

 private:
  void add_up(Address first_column, Address scales, int64_t count, const Buffer& sums) const {
    sums.clear();
    for (int64_t k = 0; k < depth; k += kScaledRuns) {
      for (int64_t i = 0; i < columns; ++i) {
        isa_.bf16->add_scaled((first_column + k * a.column).bytes, a.column,
                              {(scales + (i * depth + k)).as<float>(),
                               static_cast<size_t>(std::min(kScaledRuns, depth - k))},
                              count, (sums + i * count).as<float>());
      }
    }
  }

  const Primitives& isa_;
  int64_t lanes_;
  int threads_;
  int64_t block_vectors_;
};

}  // namespace

bool suits_scaled_columns(const Machine& machine, const MatrixProduct& product) {
  return product.dtype == DType::bf16 && machine.isa().bf16 != nullptr && product.a.row == 1 &&
         product.rows >= 64 && product.columns <= kMostDotColumns;
}

Kernel multiply_by_scaled_columns(const Machine& machine, const MatrixProduct& product) {
  return make_kernel<ScaledColumns>(product, machine);
}

}  // namespace opjury::ops::cpu
