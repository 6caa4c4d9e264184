//===- DescriptorKept.cpp - A descriptor that outlives its trip -----------===//
//
// Each op that makes a descriptor has one place in memory for it, which it
// overwrites on every trip of a loop.
//
//===----------------------------------------------------------------------===//

#include "Derived.h"
#include "Descriptors.h"
#include "Effects.h"
#include "Pipelining.h"

#include "mlir/IR/Dominance.h"

namespace errata {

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
  DescriptorUses uses(search);
  if (!uses.canCarry)
    return search.refuse(kept.front(),
                         "this descriptor overwrites an earlier one that is "
                         "still in use; make each where it is used");
  for (tt::MakeTensorDescOp make : kept)
    search.hit(make);
  if (!search.shouldCure)
    return;
  for (Operation *access : uses.carried)
    if (auto loop = access->getParentOfType<scf::ForOp>())
      stopPrefetching(loop);
  carryFields(search.module, isDescriptor, uses.carried);
});

} // namespace errata
