//===- Simplify.cpp - Makes one value of what is computed twice -----------===//
//
// MLIR's passes would fold constants in 32 bits, or move what other extensions
// have put in place. This touches only integer arithmetic.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace graft::widen {

static bool isIntegerArithmetic(Operation *op) {
  return op->getNumResults() == 1 && op->getNumRegions() == 0 && isPure(op) &&
         isa<IntegerType>(getElementTypeOrSelf(op->getResult(0))) &&
         !isa<triton::ElementwiseInlineAsmOp>(op);
}

static void eraseUnused(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->use_empty() && isIntegerArithmetic(op))
      op->erase();
  });
}

/// The nearest op around `op` whose regions may not see what is outside them.
static Operation *getIsolatedParent(Operation *op) {
  do
    op = op->getParentOp();
  while (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op));
  return op;
}

static void mergeEqual(ModuleOp module) {
  using Equivalence = OperationEquivalence;
  DominanceInfo dominance;
  DenseMap<llvm::hash_code, SmallVector<Operation *, 1>> earlier;
  module.walk([&](Operation *op) {
    if (!isIntegerArithmetic(op))
      return;
    auto &alike = earlier[Equivalence::computeHash(
        op, Equivalence::directHashValue, Equivalence::ignoreHashValue,
        Equivalence::IgnoreLocations)];
    auto *twin = llvm::find_if(alike, [&](Operation *each) {
      return Equivalence::isEquivalentTo(each, op,
                                         Equivalence::IgnoreLocations) &&
             getIsolatedParent(each) == getIsolatedParent(op) &&
             dominance.properlyDominates(each, op);
    });
    if (twin == alike.end())
      return alike.push_back(op);
    op->replaceAllUsesWith(*twin);
    op->erase();
  });
}

void simplify(ModuleOp module) {
  // These casts change no sign, as all others do.
  module.walk([](scf::ForOp loop) {
    for (Value bound :
         loop->getOperands().take_front(loop.getNumControlOperands()))
      if (auto cast = bound.getDefiningOp<arith::BitcastOp>())
        cast.replaceAllUsesWith(cast.getIn());
  });
  eraseUnused(module);
  mergeEqual(module);
}

} // namespace graft::widen
