//===- LaneEvaluator.h - One vector's worth of any block ------------------===//

#ifndef GRAFT_CPU_CODEGEN_LANEEVALUATOR_H
#define GRAFT_CPU_CODEGEN_LANEEVALUATOR_H

#include "CodeGen/Frame.h"

namespace graft::cpu {

/// Emits the code that gives `width` lanes of a block at a point. It keeps each
/// result for later calls, so it must not outlive the branch or loop body that
/// it is first used in.
class LaneEvaluator {
public:
  explicit LaneEvaluator(Kernel &k, unsigned width = 1) : k(k), width(width) {}
  /// For single elements that a nest reads away from its loop's position. It
  /// refuses to read the blocks that are `unsettled`.
  static LaneEvaluator outOfStep(Kernel &k);

  /// Reads `value` from its buffer, or computes it. The result is a vector, or
  /// a scalar that stands for every lane.
  Reg get(Value value, const Point &point);
  Reg get(const View &view, const Point &observer);
  Reg getVector(Value value, const Point &point) {
    return k.b.spread(get(value, point), width);
  }
  /// As `get`, but computes `block` even if it has a buffer.
  Reg compute(Value block, const Point &point);
  /// Makes `get` return `known` for this block and point.
  void set(Value block, const Point &point, Reg known);

  Reg read(const Buffer &buffer, const Point &point);
  void write(const Buffer &buffer, const Point &point, Reg value);
  /// The point in `view.value` that `observer` sees.
  Point locate(const View &view, const Point &observer);
  /// The position of each lane, as integers of `type`.
  Reg getPositions(const Coord &coord, llvm::Type *type);

  Kernel &k;
  const unsigned width;
  /// If not null, only these lanes count. The others may lie past the row's
  /// end, and are not written.
  Reg active = nullptr;
  /// Emits a load that has no buffer. The loop nest that holds it sets this.
  function_ref<Reg(tt::LoadOp)> emitLoad;

private:
  Reg refuse(Value block);
  Coord flatten(const Point &point, ArrayRef<int64_t> strides);
  Reg readLanes(const Buffer &buffer, Coord flat, unsigned count);
  void writeLanes(const Buffer &buffer, Coord flat, unsigned count, Reg value);
  Reg computeReshape(tt::ReshapeOp reshape, const Point &point);
  Reg computeGather(tt::GatherOp gather, const Point &point);
  Reg computeReduce(tt::ReduceOp reduce, unsigned result, const Point &point);
  Reg choose(const Coord &side, Operation *pair, const Point &point);

  DenseMap<Value, SmallVector<std::pair<Point, Reg>, 1>> known;
  bool isOutOfStep = false;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_LANEEVALUATOR_H
