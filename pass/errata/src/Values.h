//===- Values.h - What detectors need to know of values -------------------===//

#ifndef GRAFT_ERRATA_VALUES_H
#define GRAFT_ERRATA_VALUES_H

#include "Erratum.h"

#include "llvm/ADT/SetVector.h"

namespace errata {

/// Past this many steps up a chain, an analysis gives its cautious answer.
constexpr unsigned kMaxDepth = 1000;

/// The values that branches, loops and calls pass to `value`.
SmallVector<Value> getIncoming(Value value);

/// The values that branches, loops and calls pass `use` on to.
SmallVector<Value> getOutgoing(OpOperand &use);

/// The one number that `value` holds everywhere, or null.
Attribute getUniformConstant(Value value);

/// Proves integers not negative. It takes it that nothing overflows and that a
/// divisor known only at run time is positive, and it trusts `tl.assume`.
class Signs {
public:
  bool isNonNegative(Value value, unsigned depth = 0);

private:
  bool derive(Value value, unsigned depth);

  llvm::SetVector<Value> proven;
  DenseSet<Value> unproven;
};

/// What Triton's AxisInfo may conclude of a value along one dimension.
struct AxisBelief {
  bool maybeConsecutive = false;
  bool maybeRepeated = false;
  /// The first of a run of consecutive elements, or else every element.
  bool maybeEven = false;
  /// Unlike the others this is certain.
  bool isUniform = false;
};

class AxisBeliefs {
public:
  AxisBelief get(Value value, int dim, unsigned depth = 0);

private:
  AxisBelief derive(Value value, int dim, unsigned depth);

  DenseMap<std::pair<Value, int>, AxisBelief> known;
};

/// Overrules AxisInfo, as `tl.max_constancy` does. A user's own hint stays.
void setHintToOne(Operation *op, StringRef name);

/// A list such as `sizePerThread` of the blocked layout of `type`. Empty for
/// other layouts.
SmallVector<int64_t> getBlockedField(Type type, StringRef name);

/// `type`, with one list of its blocked layout changed.
Type withBlockedField(Type type, StringRef name, ArrayRef<int64_t> numbers);

} // namespace errata

#endif // GRAFT_ERRATA_VALUES_H
