// concat, stack, reflection_pad and reshape: each is a list of strided copies into the output.

#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/machine.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {
namespace {

// More inputs than this are too many to read at once.
constexpr int64_t kMostStreams = 32;

struct Piece {
  size_t input;
  Offsets start;
  std::vector<Loop> loops;
};

Piece make_piece(size_t input, Offsets start, LoopNest loops) {
  loops.order_by(&Loop::to);
  return {input, start, {loops.begin(), loops.end()}};
}

// Copies one of `parts` shares of a piece, cut on the outermost loop that is long enough.
void copy_share(const Primitives& isa, const Piece& piece, Address from, Address to, int64_t part,
                int64_t parts) {
  LoopNest loops(piece.loops);
  Offsets start = piece.start;
  if (loops.empty() && part > 0) return;
  if (!loops.empty() && parts > 1) {
    Loop& cut = *std::ranges::max_element(
        loops, {}, [&](const Loop& loop) { return std::min(loop.size, 4 * parts); });
    const Range share = share_of(cut.size, part, parts);
    if (share.size() == 0) return;
    start = {start.from + share.begin * cut.from, start.to + share.begin * cut.to};
    cut.size = share.size();
  }
  copy_elements(isa, from + start.from, to + start.to, loops);
}

Kernel copy_pieces(const Machine& machine, std::vector<Piece> pieces, const Tensor& output) {
  const int64_t bytes = output.size() * size_of(output.dtype());
  const int threads = machine.threads_for_bytes(bytes);
  // Pieces that interleave in the output take turns on a part of it that stays in the cache.
  const bool interleave = std::ranges::any_of(
      pieces, [](const Piece& piece) { return !LoopNest(piece.loops).is_dense(&Loop::to); });
  const int64_t part_bytes = std::max(Machine::l2_bytes() / 8, std::ssize(pieces) * 2048);
  const int64_t parts =
      round_up(interleave ? divide_up(bytes, machine.block_size(bytes, part_bytes)) : 1, threads);
  return [=, pieces = std::move(pieces)](Tensors inputs, Tensors outputs) {
    parallel_for(threads, parts, [&](Range range) {
      for (int64_t part = range.begin; part < range.end; ++part) {
        for (const Piece& piece : pieces) {
          copy_share(machine.isa(), piece, address_of(inputs[piece.input]), address_of(outputs[0]),
                     part, parts);
        }
      }
    });
  };
}

// Whether a few contiguous inputs take turns, an element at a time, to fill the output.
bool alternates(std::span<const Piece> pieces, const Tensor& output) {
  const int64_t count = std::ssize(pieces);
  if (count < 2 || count > kMostStreams || size_of(output.dtype()) > 8) return false;
  return std::ranges::all_of(pieces, [&](const Piece& piece) {
    return piece.start.to == &piece - pieces.data() && piece.loops.size() == 1 &&
           piece.loops[0].from == 1 && piece.loops[0].to == count &&
           piece.loops[0].size * count == output.size();
  });
}

// More inputs than `interleave` takes are lined up in the cache, and transposed from there.
Kernel transpose_pieces(const Machine& machine, std::vector<Piece> pieces, const Tensor& output) {
  const int64_t count = std::ssize(pieces);
  const int64_t size = size_of(output.dtype());
  const int64_t block =
      machine.block_size(output.size() / count, round_up(kRowElements / count, 16));
  const int64_t pitch = odd_lines(block, output.dtype());
  const int threads = machine.threads_for_bytes(output.size() * size);
  return [=, pieces = std::move(pieces)](Tensors inputs, Tensors outputs) {
    parallel_for(threads, pieces[0].loops[0].size, [&](Range range) {
      const Buffer lined_up(outputs[0].dtype(), count * pitch);
      for (int64_t first = range.begin; first < range.end; first += block) {
        const int64_t length = std::min(block, range.end - first);
        for (int64_t i = 0; i < count; ++i) {
          std::memcpy((lined_up + i * pitch).bytes, inputs[pieces[i].input].bytes() + first * size,
                      length * size);
        }
        copy_elements(machine.isa(), lined_up.start(), address_of(outputs[0]) + first * count,
                      {{length, 1, count}, {count, pitch, 1}});
      }
    });
  };
}

Kernel interleave_pieces(const Machine& machine, std::vector<Piece> pieces, const Tensor& output) {
  const int64_t size = size_of(output.dtype());
  const int threads = machine.threads_for_bytes(output.size() * size);
  return [=, pieces = std::move(pieces)](Tensors inputs, Tensors outputs) {
    parallel_for(threads, pieces[0].loops[0].size, [&](Range range) {
      std::array<const void*, 4> sources{};
      std::ranges::transform(pieces, sources.begin(), [&](const Piece& piece) {
        return (address_of(inputs[piece.input]) + range.begin).bytes;
      });
      machine.isa().interleave(std::span(sources).first(pieces.size()),
                               (address_of(outputs[0]) + range.begin * std::ssize(pieces)).bytes,
                               {1, 0, 0}, range.size(), size);
    });
  };
}

// Whether each piece is the same number of contiguous runs, none of them very short.
bool has_common_rows(std::span<const Piece> pieces, const Tensor& output) {
  if (pieces.size() > kMostStreams) return false;
  return std::ranges::all_of(pieces, [&](const Piece& piece) {
    if (piece.loops.size() != 2) return false;
    const Loop& run = piece.loops[1];
    return piece.loops[0].size == pieces[0].loops[0].size && run.from == 1 && run.to == 1 &&
           run.size * size_of(output.dtype()) >= kShortestJoinedRun;
  });
}

// Writes the output in the order of its memory, as a plain copy would.
Kernel join_rows(const Machine& machine, std::vector<Piece> pieces, const Tensor& output) {
  const int64_t size = size_of(output.dtype());
  const int threads = machine.threads_for_bytes(output.size() * size);
  return [=, pieces = std::move(pieces)](Tensors inputs, Tensors outputs) {
    std::array<JoinedRun, kMostStreams> runs;
    std::ranges::transform(pieces, runs.begin(), [&](const Piece& piece) {
      return JoinedRun{inputs[piece.input].bytes(), piece.loops[0].from * size,
                       piece.start.to * size, piece.loops[0].to * size, piece.loops[1].size * size};
    });
    parallel_for(threads, pieces[0].loops[0].size, [&](Range rows) {
      machine.isa().join_rows(std::span(runs).first(pieces.size()), outputs[0].bytes(), rows);
    });
  };
}

Kernel prepare_join(const Request& request, bool adds_axis) {
  const Machine machine(request.context);
  const Tensor& output = request.outputs[0];
  if (output.size() == 0) return do_nothing;
  const int64_t axis = resolve_axis(request.call, output.rank());
  Dims strides = output.strides();
  if (adds_axis) strides.erase(strides.begin() + axis);

  std::vector<Piece> pieces;
  pieces.reserve(request.inputs.size());
  int64_t position = 0;
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Tensor& input = request.inputs[i];
    if (input.size() == 0) continue;
    pieces.push_back(make_piece(i, {0, position * output.strides()[axis]},
                                {input.shape(), input.strides(), strides}));
    position += adds_axis ? 1 : input.shape()[axis];
  }
  if (alternates(pieces, output)) {
    const auto join = pieces.size() <= 4 ? interleave_pieces : transpose_pieces;
    return join(machine, std::move(pieces), output);
  }
  if (has_common_rows(pieces, output)) return join_rows(machine, std::move(pieces), output);
  return copy_pieces(machine, std::move(pieces), output);
}

// Adds a piece for each choice of the leading mirror, the input or the trailing mirror on `axes`.
void add_reflections(std::span<const WindowAxis> axes, const int64_t* from_strides,
                     const int64_t* to_strides, Offsets start, const LoopNest& loops,
                     std::vector<Piece>& pieces) {
  if (axes.empty()) return pieces.push_back(make_piece(0, start, loops));
  const WindowAxis& axis = axes.front();
  const auto add = [&](int64_t size, int64_t from, int64_t direction, int64_t to) {
    if (size == 0) return;
    LoopNest deeper = loops;
    deeper.push({size, direction * *from_strides, *to_strides});
    add_reflections(axes.subspan(1), from_strides + 1, to_strides + 1,
                    {start.from + from * *from_strides, start.to + to * *to_strides}, deeper,
                    pieces);
  };
  add(axis.input, 0, 1, axis.pad_begin);
  add(axis.pad_begin, axis.pad_begin, -1, 0);
  add(axis.pad_end, axis.input - 2, -1, axis.pad_begin + axis.input);
}

// The copy between a tensor and the same elements in row-major order.
LoopNest with_row_major(const Tensor& tensor, int64_t Loop::*row_major_side) {
  return LoopNest(tensor.shape(), tensor.strides(), tensor.strides()).make_dense(row_major_side);
}

}  // namespace

Kernel prepare_concat(const Request& request) { return prepare_join(request, false); }

Kernel prepare_stack(const Request& request) { return prepare_join(request, true); }

Kernel prepare_reflection_pad(const Request& request) {
  const Machine machine(request.context);
  const Tensor& x = request.inputs[0];
  const Tensor& y = request.outputs[0];
  if (y.size() == 0) return do_nothing;
  const SpatialProblem problem = resolve_reflection_pad(request.call);
  const int64_t leading = problem.batched ? 2 : 1;
  const LoopNest planes({x.shape().begin(), x.shape().begin() + leading}, x.strides(), y.strides());
  std::vector<Piece> pieces;
  add_reflections(problem.axes, &x.strides()[leading], &y.strides()[leading], {}, planes, pieces);
  return copy_pieces(machine, std::move(pieces), y);
}

Kernel prepare_reshape(const Request& request) {
  const Machine machine(request.context);
  const Tensor& y = request.outputs[0];
  if (y.size() == 0) return do_nothing;
  const LoopNest flatten = with_row_major(request.inputs[0], &Loop::to);
  const LoopNest unflatten = with_row_major(y, &Loop::from);
  const auto copy = [&](const LoopNest& loops) {
    return copy_pieces(machine, {make_piece(0, {}, loops)}, y);
  };
  if (unflatten.is_dense(&Loop::to)) return copy(flatten);
  if (flatten.is_dense(&Loop::from)) return copy(unflatten);
  // Two strided shapes need not have a loop nest in common.
  return [first = copy(flatten), second = copy(unflatten)](Tensors inputs, Tensors outputs) {
    const Tensor flat = Tensor::empty(outputs[0].dtype(), {outputs[0].size()});
    first(inputs, {&flat, 1});
    second({&flat, 1}, outputs);
  };
}

}  // namespace opjury::ops::cpu
