//===- FlattenUnproven.cpp - The nests that FuseNestedLoops gets right ----===//
//
// The fused loop runs the code before the inner loop (the prologue) on a
// round's first trip, and the code after it (the epilogue) on its last.
//
//===----------------------------------------------------------------------===//

#include "Effects.h"

namespace errata {

namespace {
class Nest {
public:
  Nest(scf::ForOp outer, scf::ForOp inner) : outer(outer), inner(inner) {
    // The pass first hoists what is invariant, and then sinks into the epilogue
    // whatever nothing else needs.
    for (Operation &op : outer.getBody()->without_terminator())
      if (&op != inner && isPure(&op) &&
          !holds(op, [&](Operation *each) { return readsVariable(each, op); }))
        hoisted.insert(&op);
    for (Operation &op : llvm::reverse(*outer.getBody())) {
      bool sinks = isPure(&op) && !isa<tt::DotOp, tt::DotScaledOp>(op) &&
                   llvm::all_of(op.getUsers(), [&](Operation *user) {
                     return isInEpilogue(user);
                   });
      if (&op != inner && !hoisted.contains(&op) &&
          (inner->isBeforeInBlock(&op) || sinks))
        epilogue.insert(&op);
    }
  }

  /// The inner bounds are computed ahead of the nest, even if it has no rounds.
  Operation *findReadInBounds() {
    SmallVector<Value> bounds = {inner.getLowerBound(), inner.getUpperBound(),
                                 inner.getStep()};
    for (Operation *op : getSlice(bounds, outer))
      if (!isMemoryEffectFree(op))
        return op;
    return nullptr;
  }

  /// Trip counts are differences of bounds, at the counters' width.
  bool canCountTrips() {
    return llvm::all_of(ArrayRef{outer, inner}, [](scf::ForOp loop) {
      APInt lower, upper;
      bool overflows = false;
      if (matchPattern(loop.getLowerBound(), m_ConstantInt(&lower)) &&
          matchPattern(loop.getUpperBound(), m_ConstantInt(&upper)))
        (void)upper.ssub_ov(lower, overflows);
      return !overflows && !loop.getUnsignedCmp() &&
             loop.getStep().getType().getIntOrFloatBitWidth() >= 32;
    });
  }

  /// A variable that the epilogue does not compute takes its next value after
  /// each trip, so only a round's first trip may read it.
  bool carriesRightly(BlockArgument variable, Value next) {
    if (next == variable)
      return true;
    if (Operation *op = next.getDefiningOp(); op && epilogue.contains(op))
      return llvm::count(outer.getYieldedValues(), next) == 1;
    return llvm::none_of(variable.getUsers(), [&](Operation *user) {
      return inner->isProperAncestor(user) || mayRunInEpilogue(user);
    });
  }

private:
  /// Triton computes a block again where it is wanted in another layout, and
  /// the copy may sink although the original does not.
  bool mayRunInEpilogue(Operation *op) {
    SetVector<Operation *> copied;
    copied.insert(op);
    for (size_t next = 0; next < copied.size(); ++next) {
      Operation *each = copied[next];
      if (isInEpilogue(each))
        return true;
      if (each != inner && isPure(each) &&
          !isa<tt::DotOp, tt::DotScaledOp>(each) &&
          llvm::any_of(each->getResultTypes(), llvm::IsaPred<ShapedType>))
        copied.insert_range(each->getUsers());
    }
    return false;
  }

  /// Whether `op` reads what varies with the rounds, and is not made in `root`.
  bool readsVariable(Operation *op, Operation &root) {
    return llvm::any_of(op->getOperands(), [&](Value each) {
      return !root.isAncestor(each.getParentBlock()->getParentOp()) &&
             !isInvariant(each);
    });
  }

  bool isInvariant(Value value) {
    return outer.isDefinedOutsideOfLoop(value) ||
           hoisted.contains(value.getDefiningOp());
  }

  bool isInEpilogue(Operation *op) {
    return epilogue.contains(outer.getBody()->findAncestorOpInBlock(*op));
  }

  scf::ForOp outer, inner;
  DenseSet<Operation *> hoisted, epilogue;
};
} // namespace

static Detector flattenUnproven("flatten-unproven", [](Search &search) {
  for (auto outer : search.all<scf::ForOp>()) {
    auto inners = outer.getOps<scf::ForOp>();
    if (!outer->hasAttr("tt.flatten") || !llvm::hasSingleElement(inners))
      continue;
    Nest nest(outer, *inners.begin());
    Operation *doubtful = nest.findReadInBounds();
    bool isProven = nest.canCountTrips();
    for (auto [variable, next] :
         llvm::zip(outer.getRegionIterArgs(), outer.getYieldedValues()))
      isProven &= nest.carriesRightly(variable, next);
    if ((doubtful || !isProven) && search.hit(doubtful ? doubtful : outer))
      outer->removeAttr("tt.flatten");
  }
});

} // namespace errata
