// gemm in bf16 on a PairUnit. A block of B is packed to stay in the L2 cache, while blocks of A's
// rows are copied and pass by it.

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
        threads_(machine.threads_for(cycles_in_pairs(machine, product))) {
    choose_blocks(machine);
    parts_.emplace_back(kernel_, block_columns_, block_depth_);
    if (depth % block_depth_ != 0)
      parts_.emplace_back(kernel_, block_columns_, depth % block_depth_);
    zeros_.resize(panel_width());
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t row_blocks = divide_up(rows, block_rows_);
    share_tasks(threads_, row_blocks * divide_up(columns, block_columns_), [&](Tasks& tasks) {
      Scratch scratch = make_scratch();
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t row = *task % row_blocks * block_rows_;
        const int64_t column = *task / row_blocks * block_columns_;
        for (int64_t k = 0; k < depth; k += block_depth_) {
          const Box box{{row, std::min(row + block_rows_, rows)},
                        {column, std::min(column + block_columns_, columns)},
                        {k, std::min(k + block_depth_, depth)}};
          read_operands(inputs, box, scratch);
          multiply_box(inputs, address_of(outputs[0]), box, scratch);
        }
      }
    });
  }

 private:
  // The layout of one part of the depth.
  struct Part {
    Part(const PairKernel& kernel, int64_t width, int64_t steps)
        : blocks(kernel, steps), panels(kernel, width, blocks, 1) {
      for (int64_t i = 0; i < blocks.count(); ++i)
        segments.push_back({i * blocks.size(), i * panels.block_elements()});
    }

    DepthBlocks blocks;
    PairPanels panels;
    std::vector<Offsets> segments;
  };

  struct Box {
    Range down;
    Range across;
    Range steps;
  };

  struct Scratch {
    Strips strips;
    Buffer a;
    Buffer b;
    Buffer c;
    Buffer partial;
    // The first column of what `b` holds.
    int64_t packed_column = -1;
  };

  bool buffers_c() const { return c.column > 1; }
  bool is_whole_depth() const { return block_depth_ == depth; }
  int64_t panel_width() const { return parts_.front().panels.width(); }
  int64_t row_pitch() const { return parts_.front().blocks.row_pitch(); }
  const Part& part_of(const Box& box) const {
    return box.steps.size() == block_depth_ ? parts_.front() : parts_.back();
  }

  // At its whole depth, a block of B serves all the rows. Few rows would hardly use it, so there it
  // is cut to be read in long runs. So is one that would be too narrow for the copying of A to pay.
  void choose_blocks(const Machine& machine) {
    constexpr int64_t kMostRows = 256;
    const int64_t room = Machine::l2_bytes() / size_of(dtype);
    const int64_t panel = kernel_.panel_vectors * kPairLanes;
    const bool keeps_b = rows > kMostRows && depth * std::min<int64_t>(columns, 128) <= room / 2;
    const bool shares_rows = rows > columns;
    const int64_t most_rows =
        keeps_b ? std::clamp<int64_t>(room / 8 / depth, 1, kMostRows) : kMostRows;
    block_rows_ = even_block(
        rows,
        machine.block_size(rows, std::min(most_rows, divide_up(rows, shares_rows ? threads_ : 1))),
        kernel_.block_rows);
    const int64_t fitting = keeps_b        ? room / 2 / depth
                            : b.column > 1 ? 128
                                           : std::min<int64_t>(room / 8 / block_rows_, 1024);
    const int64_t most_columns = std::min(std::max(fitting / panel * panel, panel),
                                          divide_up(columns, shares_rows ? 1 : threads_));
    block_columns_ =
        std::min(columns, even_block(columns, machine.block_size(columns, most_columns), panel));
    const int64_t most_depth = keeps_b ? depth : room / 4 / std::max(block_rows_, block_columns_);
    block_depth_ =
        std::min(depth, even_block(depth, machine.block_size(depth, most_depth), kMostPairDepth));
  }

  Scratch make_scratch() const {
    const PairPanels& panels = parts_.front().panels;
    return {{kernel_, row_pitch()},
            {dtype, block_rows_ * row_pitch()},
            {dtype, panels.elements()},
            {dtype, buffers_c() ? block_rows_ * panel_width() : 0},
            {accumulator, is_whole_depth() ? 0 : block_rows_ * panels.count() * panel_width()}};
  }

  void read_operands(Tensors inputs, const Box& box, Scratch& scratch) const {
    const Part& part = part_of(box);
    if (part.blocks.needs_zeros() && (scratch.packed_column < 0 || !is_whole_depth())) {
      scratch.a.clear();
      scratch.b.clear();
    }
    if (std::exchange(scratch.packed_column, box.across.begin) != box.across.begin ||
        !is_whole_depth()) {
      part.panels.pack(
          isa_,
          address_of(inputs[b_input]) + (box.steps.begin * b.row + box.across.begin * b.column),
          b.row, box.across.size(), b.column, {}, scratch.b.start());
    }
    copy_elements(
        isa_, address_of(inputs[a_input]) + (box.down.begin * a.row + box.steps.begin * a.column),
        scratch.a.start(),
        {{box.down.size(), a.row, row_pitch()}, {box.steps.size(), a.column, 1}});
  }

  // The next rows of A, or the next part of B.
  Fetching choose_fetching(Tensors inputs, const Box& box) const {
    const Part& part = part_of(box);
    const int64_t segments =
        divide_up(box.down.size(), kernel_.block_rows) * part.blocks.count() * part.panels.count();
    if (is_whole_depth() && a.column == 1) {
      return {address_of(inputs[a_input]) + box.down.end * a.row,
              std::min(block_rows_, rows - box.down.end), a.row, depth, segments};
    }
    if (b.column != 1) return {};
    return {address_of(inputs[b_input]) + (box.steps.end * b.row + box.across.begin),
            std::min(block_depth_, depth - box.steps.end), b.row, box.across.size(), segments};
  }

  void multiply_box(Tensors inputs, Address all_c, const Box& box, Scratch& scratch) const {
    const Part& part = part_of(box);
    const bool is_last = box.steps.end == depth;
    scratch.strips.clear();
    scratch.strips.add({{box.down.size(), row_pitch(), buffers_c() ? panel_width() : c.row}}, {});
    Fetching fetching = choose_fetching(inputs, box);
    for (int64_t first = 0; first < box.across.size(); first += panel_width()) {
      const int64_t width = std::min(panel_width(), box.across.size() - first);
      const Address to = all_c + (box.down.begin * c.row + (box.across.begin + first) * c.column);
      kernel_.multiply(
          {.left = scratch.a.start().as<BFloat16>(),
           .panel =
               (scratch.b + first / panel_width() * part.panels.panel_elements()).as<BFloat16>(),
           .bias = zeros_.data(),
           .output = (buffers_c() ? scratch.c.start() : to).as<BFloat16>(),
           .rows = scratch.strips.rows(),
           .row_pitch = row_pitch(),
           .segments = part.segments,
           .depth = part.blocks.size(),
           .width = panel_width(),
           .columns = width,
           .partial =
               is_whole_depth() ? nullptr : (scratch.partial + first * block_rows_).as<float>(),
           .is_first = box.steps.begin == 0,
           .is_last = is_last},
          fetching);
      if (!buffers_c() || !is_last) continue;
      copy_elements(isa_, scratch.c.start(), to,
                    {{box.down.size(), panel_width(), c.row}, {width, 1, c.column}});
    }
  }

  const Primitives& isa_;
  const PairKernel& kernel_;
  int threads_;
  // Whole strips, so that no filler reads past a block.
  int64_t block_rows_ = 1;
  int64_t block_columns_ = 1;
  int64_t block_depth_ = 1;
  // For a whole block of the depth, and for what is left.
  std::vector<Part> parts_;
  std::vector<float> zeros_;
};

}  // namespace

double cycles_in_pairs(const Machine& machine, const MatrixProduct& product) {
  const PairKernel& kernel = *machine.pair_kernel();
  const DepthBlocks blocks(kernel, product.depth);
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
