//===- DescriptorKept.cpp - A descriptor that outlives its trip -----------===//
//
// Each op that makes a descriptor has one place in memory for it, which it
// overwrites on every trip of a loop.
//
//===----------------------------------------------------------------------===//

#include "Derived.h"
#include "Effects.h"
#include "Fields.h"
#include "Pipelining.h"

#include "mlir/IR/Dominance.h"

namespace errata {

static bool isDescriptor(Value value) {
  return isa<tt::TensorDescType>(value.getType());
}

/// Whether an earlier result of `make` may still be used after it has run
/// again.
static bool isKept(tt::MakeTensorDescOp make, DominanceInfo &dominance) {
  auto runsLater = [&](OpOperand &use) {
    auto loop = make->getParentOfType<LoopLikeOpInterface>();
    for (; loop; loop = loop->getParentOfType<LoopLikeOpInterface>())
      if (loop->isProperAncestor(use.getOwner()) &&
          loop.isDefinedOutsideOfLoop(use.get()))
        return true;
    return precedes(make, use.getOwner());
  };
  return llvm::any_of(getDerived(make), [&](Value holder) {
    return isDescriptor(holder) && dominance.properlyDominates(holder, make) &&
           llvm::any_of(holder.getUses(), runsLater);
  });
}

static Detector descriptorKept("descriptor-kept", [](Search &search) {
  DominanceInfo dominance;
  auto makers = search.all<tt::MakeTensorDescOp>();
  auto kept = llvm::filter_to_vector(makers, [&](tt::MakeTensorDescOp make) {
    return isKept(make, dominance);
  });
  if (kept.empty())
    return;
  auto paddingOf = [](Operation *op) {
    return cast<tt::MakeTensorDescOp>(op).getPadding();
  };
  bool canCarry = true;
  SmallVector<Operation *> accesses;
  for (Operation *op : search.all<Operation *>()) {
    bool passesOn = isStructured(op) ||
                    isa<scf::YieldOp, scf::ConditionOp, arith::SelectOp>(op);
    for (Value operand :
         llvm::make_filter_range(op->getOperands(), isDescriptor)) {
      Makers made(operand);
      if (!passesOn &&
          (made.ops.empty() || operand.getDefiningOp<tt::MakeTensorDescOp>()))
        continue;
      canCarry &= made.isTraceable &&
                  llvm::all_equal(llvm::map_range(made.ops, paddingOf)) &&
                  !isa<tt::CallOp, tt::ReturnOp, BranchOpInterface>(op);
      if (!passesOn)
        accesses.push_back(op);
    }
  }
  if (!canCarry)
    return search.refuse(kept.front(),
                         "this descriptor overwrites an earlier one that is "
                         "still in use; make each where it is used");
  for (tt::MakeTensorDescOp make : kept)
    search.hit(make);
  if (!search.shouldCure)
    return;
  for (Operation *access : accesses)
    if (auto loop = access->getParentOfType<scf::ForOp>())
      stopPrefetching(loop);
  carryFields(search.module, isDescriptor, accesses);
});

} // namespace errata
