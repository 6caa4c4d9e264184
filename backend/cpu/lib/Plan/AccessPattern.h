//===- AccessPattern.h - How a load or a store moves along a row ----------===//

#ifndef GRAFT_CPU_PLAN_ACCESSPATTERN_H
#define GRAFT_CPU_PLAN_ACCESSPATTERN_H

#include "Plan/KernelFacts.h"

namespace graft::cpu {

/// What a nest's vectors run along. If `group` is more than 1, each position of
/// `dim` stands for the `group` positions of the dimension `inner`.
struct Row {
  unsigned dim;
  unsigned inner;
  int64_t group;
};

/// What is known of the address and the mask of a load or store of a block, in
/// the dimensions of the loop nest that holds it.
struct AccessPattern {
  /// `dims` maps the op's dimensions to the nest's.
  AccessPattern(KernelFacts &facts, Operation *op, ArrayRef<int> dims,
                const Row &row);

  /// Whether the address has a stride along the row.
  bool isLinear() const { return stride.has_value(); }
  bool isContiguous() const {
    return repeat == 1 && stride == IndexExpr(bytes * row.group);
  }
  /// Whether it is a load that reads one element for a whole row.
  bool isUniformLoad() const {
    return stride == IndexExpr(0) && isa<tt::LoadOp>(op);
  }
  /// The widest vector that suits it.
  int64_t getMaxWidth() const;
  /// Whether the address has a stride along each of `rank` dimensions, and
  /// holds no quotient or remainder.
  bool hasOnlyStrides(unsigned rank) const;
  /// Whether periods end within a row. Vectors without a stride are then too
  /// common to be done lane by lane.
  bool hasPeriods() const;
  /// For a nest that follows every period itself: clears `tracked` and
  /// `repeat`.
  void forgetPeriods();
  /// Whether the bytes that it covers can be told before the loops.
  bool hasExtent() const;

  Operation *op;
  Row row;
  View pointer;
  Index address;
  /// The size of one element.
  int64_t bytes;
  /// In bytes, along the row.
  std::optional<IndexExpr> stride;
  /// Its value is null if the op has no mask.
  View mask;
  /// The parts of the mask that change at known places in a row.
  SmallVector<Bound, 0> bounds;
  /// The parts of the mask that must be computed for each vector.
  SmallVector<View, 0> otherParts;
  /// Quotients and remainders whose periods are likely to hold whole vectors.
  /// The address is computed again for each vector, so they end no run.
  SmallVector<Atom> tracked;
  /// How many neighbouring lanes share an element, as with packed weights. The
  /// stride is from one such group to the next.
  int64_t repeat = 1;

private:
  void findTracked();
  void findRepeat();
  void splitMask();

  KernelFacts &facts;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_ACCESSPATTERN_H
