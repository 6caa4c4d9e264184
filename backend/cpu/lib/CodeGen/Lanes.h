//===- Lanes.h - One vector's worth of any block --------------------------===//

#ifndef GRAFT_CPU_CODEGEN_LANES_H
#define GRAFT_CPU_CODEGEN_LANES_H

#include "CodeGen/Kernel.h"

#include <array>

namespace graft::cpu {

/// A position for each lane: `base`, plus `steps[i]` for each bit `i` set in
/// the lane's number. Extents are powers of two, and in a block's coordinates
/// the summands share no bit, so a reshape only deals the bits out anew.
struct Coord {
  Reg base;
  std::array<int64_t, kLaneBits> steps{};

  int64_t getOffset(unsigned lane) const;
  bool isUniform() const { return steps == decltype(steps){}; }
  bool operator==(const Coord &other) const {
    return base == other.base && steps == other.steps;
  }
};

/// A Coord for each dimension of a block.
using Point = SmallVector<Coord, 4>;

/// The point of the first lane.
Point getFirstLane(Point point);

/// How vectors tile a shape: they cover its last dimensions.
struct Frame {
  Frame(Kernel &k, ArrayRef<int64_t> shape, int64_t maxWidth);

  /// Loops over the dimensions before `dim`.
  void forEachRow(function_ref<void(const Point &)> body) const;
  void forEachStep(function_ref<void(const Point &)> body) const;
  Point at(Point row, Reg position) const;
  /// How many steps come before the one at `point`.
  Reg getStepNumber(const Point &point) const;

  Kernel &k;
  SmallVector<int64_t, 4> shape;
  unsigned width = 1;
  /// A row runs along `dim`, and a vector covers `step` positions of it.
  unsigned dim;
  int64_t step = 1;
  Point origin;
};

/// Computes blocks at points. What it has computed it keeps, so it must not
/// outlive the branch or loop body that it is first used in.
class Lanes {
public:
  explicit Lanes(Kernel &k, unsigned width = 1) : k(k), width(width) {}
  /// For single elements, inside a nest but not in step with its loop.
  static Lanes outOfStep(Kernel &k);

  /// A vector, or a scalar that stands for every lane.
  Reg get(Value value, const Point &point);
  Reg get(const View &view, const Point &observer);
  Reg getVector(Value value, const Point &point) {
    return k.spread(get(value, point), width);
  }
  /// As `get`, from the op that defines a block even if the block is stored.
  Reg compute(Value block, const Point &point);
  void set(Value block, const Point &point, Reg known);

  Reg read(const Buffer &buffer, const Point &point);
  void write(const Buffer &buffer, const Point &point, Reg value);
  /// The point in `view.value` that `observer` sees.
  Point locate(const View &view, const Point &observer);
  /// The position of each lane, as integers of `type`.
  Reg getPositions(const Coord &coord, llvm::Type *type);

  Kernel &k;
  const unsigned width;
  /// Set by a loop nest that has loads fused into it.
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

/// What computing some blocks, in a loop over one shape, involves.
struct Inputs {
  explicit Inputs(ArrayRef<int64_t> shape) : shape(shape) {}

  /// Adds `value`, which is a scalar or has the loop's shape.
  void add(const Plan &plan, Value value);
  /// Adds what Lanes::compute needs for `block`.
  void addDefinition(const Plan &plan, Value block);
  /// A vector width that suits this much work on elements of this size.
  int64_t getWidth(const Machine &machine) const;

  SmallVector<int64_t, 4> shape;
  /// Stored blocks that are read only at the loop's own point.
  llvm::SmallDenseSet<Value> inOrder;
  /// Other stored blocks, and scalars.
  llvm::SmallDenseSet<Value> others;
  /// The results of fused loads.
  SmallVector<View> loads;
  /// The quotients and remainders that are computed at the loop's own point.
  SmallVector<View> divisions;
  /// Everything that is computed.
  SmallVector<Operation *> ops;
  unsigned cost = 0;
  int64_t elementBytes = 1;

private:
  void visit(const Plan &plan, const View &view, bool isInOrder);
  void expand(const Plan &plan, const View &view, bool isInOrder);

  DenseSet<llvm::PointerIntPair<Value, 1, bool>> seen;
};

/// Joins two vectors, or two scalars, of one type.
Reg concatenate(Kernel &k, Reg low, Reg high);

/// `count` lanes from `first`; a scalar if `count` is 1.
Reg slice(Kernel &k, Reg vector, unsigned first, unsigned count);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_LANES_H
