// gemm with up to four columns, as dot products.

#include <array>

#include "ops/cpu/copy.h"
#include "ops/cpu/gemm.h"

namespace opjury::ops::cpu {
namespace {

class DotProducts : MatrixProduct {
 public:
  DotProducts(const MatrixProduct& product, const Machine& machine)
      : MatrixProduct(product),
        isa_(machine.isa()),
        threads_(machine.threads_for_bytes(rows * depth * size_of(dtype))) {}

  void run(Tensors inputs, Tensors outputs) const {
    RowBuffer b_buffer(isa_, &Loop::from, accumulator, columns * depth);
    const Address b_columns =
        b_buffer.read(address_of(inputs[b_input]), {{columns, b.column, 0}, {depth, b.row, 0}});
    const bool stays_bf16 = dtype == DType::bf16 && isa_.bf16 != nullptr;
    const bool converts = dtype != accumulator && !stays_bf16;
    const auto dot_rows = stays_bf16 ? isa_.bf16->dot_rows : isa_.arithmetic(accumulator).dot_rows;
    parallel_for(threads_, rows, [&](Range share) {
      const Buffer converted(accumulator, converts ? kDotRows * depth : 0);
      const Buffer sums(accumulator, round_up(share.size(), kDotRows) * columns);
      for (int64_t first = share.begin; first < share.end; first += kDotRows) {
        Address row = address_of(inputs[a_input]) + first * a.row;
        Loop down{std::min<int64_t>(kDotRows, share.end - first), a.row, depth};
        if (converts) {
          copy_elements(isa_, row, converted.start(), {down, {depth, 1, 1}});
          row = converted.start();
          down.from = depth;
        }
        // Past the end, the last row is taken again.
        std::array<const void*, kDotRows> starts{};
        for (int64_t i = 0; i < kDotRows; ++i) {
          starts[i] = (row + std::min(i, down.size - 1) * down.from).bytes;
        }
        dot_rows(starts, b_columns.bytes, columns, depth,
                 (sums + (first - share.begin) * columns).bytes);
      }
      copy_elements(isa_, sums.start(), address_of(outputs[0]) + share.begin * c.row,
                    {{share.size(), columns, c.row}, {columns, 1, c.column}});
    });
  }

 private:
  const Primitives& isa_;
  int threads_;
};

}  // namespace

bool suits_dot_products(const MatrixProduct& product) {
  return product.a.column == 1 && product.depth >= 64 && product.columns <= kMostDotColumns;
}

Kernel multiply_by_dot_products(const Machine& machine, const MatrixProduct& product) {
  return make_kernel<DotProducts>(product, machine);
}

}  // namespace opjury::ops::cpu
