// gemm in bf16 on a PairUnit. A block of B's columns is packed at its full depth, to stay in the L2
// cache while blocks of A's rows are copied and pass by it.

#include <utility>

#include "ops/cpu/gemm.h"
#include "ops/cpu/pairs/operands.h"
#include "ops/cpu/tasks.h"

namespace opjury::ops::cpu {
namespace {

class PairGemm : MatrixProduct {
 public:
  PairGemm(const MatrixProduct& product, const Machine& machine)
      : MatrixProduct(product),
        isa_(machine.isa()),
        kernel_(*machine.pair_kernel()),
        blocks_(depth),
        threads_(machine.threads_for(cycles_in_pairs(machine, product))),
        block_rows_(choose_block_rows(machine)),
        block_columns_(choose_block_columns(machine)),
        panels_(kernel_, block_columns_, blocks_, 1),
        zeros_(panels_.width()) {
    for (int64_t i = 0; i < blocks_.count(); ++i)
      segments_.push_back({i * kMostPairDepth, i * panels_.block_elements()});
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t row_blocks = divide_up(rows, block_rows_);
    share_tasks(threads_, row_blocks * divide_up(columns, block_columns_), [&](Tasks& tasks) {
      Scratch scratch = make_scratch();
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t row = *task % row_blocks * block_rows_;
        const int64_t column = *task / row_blocks * block_columns_;
        const Range block{column, std::min(column + block_columns_, columns)};
        if (std::exchange(scratch.packed_column, column) != column) {
          panels_.pack(isa_, address_of(inputs[b_input]) + column * b.column, b.row, block.size(),
                       b.column, {}, scratch.b.start());
        }
        multiply_block(address_of(inputs[a_input]), address_of(outputs[0]),
                       {row, std::min(row + block_rows_, rows)}, block, scratch);
      }
    });
  }

 private:
  struct Scratch {
    Strips strips;
    Buffer a;
    Buffer b;
    Buffer c;
    int64_t packed_column = -1;
  };

  bool buffers_c() const { return c.column > 1; }

  int64_t choose_block_rows(const Machine& machine) const {
    const int64_t fitting = Machine::l2_bytes() / 8 / (blocks_.row_pitch() * size_of(dtype));
    const int64_t shared = rows > columns ? divide_up(rows, threads_) : rows;
    const int64_t most = std::min(shared, std::clamp<int64_t>(fitting, 1, 256));
    return even_block(rows, machine.block_size(rows, most), kernel_.block_rows);
  }

  int64_t choose_block_columns(const Machine& machine) const {
    // A block that is used only once gains nothing from being wide.
    const int64_t room = Machine::l2_bytes() / (rows > block_rows_ ? 2 : 4);
    const int64_t panel = kernel_.panel_vectors * kPairLanes;
    const int64_t fitting = std::max<int64_t>(1, room / (depth * size_of(dtype) * panel)) * panel;
    const int64_t shared = rows > columns ? columns : divide_up(columns, threads_);
    const int64_t most = machine.block_size(columns, std::min(fitting, shared));
    return std::min(columns, even_block(columns, most, panel));
  }

  Scratch make_scratch() const {
    const Strips strips(kernel_, blocks_.row_pitch());
    Scratch scratch{strips,
                    {dtype, block_rows_ * blocks_.row_pitch()},
                    {dtype, panels_.elements()},
                    {dtype, buffers_c() ? block_rows_ * panels_.width() : 0}};
    if (blocks_.needs_zeros()) {
      scratch.a.clear();
      scratch.b.clear();
    }
    return scratch;
  }

  void multiply_block(Address all_a, Address all_c, Range down, Range across,
                      Scratch& scratch) const {
    blocks_.copy_rows(isa_, all_a + down.begin * a.row, a.column,
                      {{down.size(), a.row, blocks_.row_pitch()}}, scratch.a.start());
    scratch.strips.clear();
    scratch.strips.add({{down.size(), blocks_.row_pitch(), buffers_c() ? panels_.width() : c.row}},
                       {});
    const int64_t next_rows = a.row == depth ? std::min(block_rows_, rows - down.end) : 0;
    Fetching fetching =
        fetching_of(all_a + down.end * a.row, next_rows * depth,
                    divide_up(down.size(), kernel_.block_rows) * blocks_.count() * panels_.count());
    const Address block_c = all_c + (down.begin * c.row + across.begin * c.column);
    for (int64_t first = 0; first < across.size(); first += panels_.width()) {
      const int64_t width = std::min(panels_.width(), across.size() - first);
      const Address panel = scratch.b + first / panels_.width() * panels_.panel_elements();
      const Address to = block_c + first * c.column;
      kernel_.multiply({.left = scratch.a.start().as<BFloat16>(),
                        .panel = panel.as<BFloat16>(),
                        .bias = zeros_.data(),
                        .output = (buffers_c() ? scratch.c.start() : to).as<BFloat16>(),
                        .rows = scratch.strips.rows(),
                        .row_pitch = blocks_.row_pitch(),
                        .segments = segments_,
                        .depth = blocks_.size(),
                        .width = panels_.width(),
                        .columns = width},
                       fetching);
      if (!buffers_c()) continue;
      copy_elements(isa_, scratch.c.start(), to,
                    {{down.size(), panels_.width(), c.row}, {width, 1, c.column}});
    }
  }

  const Primitives& isa_;
  const PairKernel& kernel_;
  DepthBlocks blocks_;
  int threads_;
  // Whole strips, so that no filler reads past a block.
  int64_t block_rows_;
  int64_t block_columns_;
  PairPanels panels_;
  std::vector<float> zeros_;
  std::vector<Offsets> segments_;
};

}  // namespace

double cycles_in_pairs(const Machine& machine, const MatrixProduct& product) {
  const PairKernel& kernel = *machine.pair_kernel();
  const DepthBlocks blocks(product.depth);
  const auto moving = [](int64_t height, int64_t width, double cycles) {
    return static_cast<double>(height * divide_up(width, kPairLanes)) * cycles;
  };
  const double per_vector =
      static_cast<double>(blocks.count()) * kernel.segment_cycles(blocks.size());
  return moving(round_up(product.rows, kernel.strip_rows), product.columns, per_vector) +
         moving(product.rows, product.depth, product.a.column <= 1 ? 2 : 6) +
         moving(product.depth, product.columns, product.b.column <= 1 ? 3 : 5) +
         moving(product.rows, product.columns, product.c.column <= 1 ? 3 : 9);
}

Kernel multiply_in_pairs(const Machine& machine, const MatrixProduct& product) {
  return make_kernel<PairGemm>(product, machine);
}

}  // namespace opjury::ops::cpu
