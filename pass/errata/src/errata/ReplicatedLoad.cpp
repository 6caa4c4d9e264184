//===- ReplicatedLoad.cpp - Late warps read what the first has stored -----===//

#include "Derived.h"
#include "Effects.h"
#include "LateBarriers.h"

namespace errata {

/// Whether anything but `store` takes in what `value` is.
static bool reachesMoreThan(Value value, Operation *store) {
  auto takesItIn = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return user != store && graft::getOutgoing(use).empty() &&
           (!isMemoryEffectFree(user) ||
            user->hasTrait<OpTrait::IsTerminator>() ||
            isa<RegionBranchOpInterface, tt::DotOp, tt::DotScaledOp>(user));
  };
  return llvm::any_of(getDerived(value), [&](Value derived) {
    return llvm::any_of(derived.getUses(), takesItIn);
  });
}

static bool hasBarrierBetween(Operation *first, Operation *last) {
  for (Operation *op = last; op && !op->isAncestor(first);
       op = op->getParentOp())
    for (Operation *other = op; other && !other->isAncestor(first);
         other = other->getPrevNode())
      if (isa<tt::BarrierOp>(other))
        return true;
  return false;
}

// A block with fewer elements than there are threads is loaded by several
// warps, and perhaps in several layouts. Only one warp stores it, and need not
// wait.
static Detector replicatedLoad("replicated-load", [](Search &search) {
  if (search.isOnTTGIR)
    return placeBarriers(search);
  for (Operation *store : search.all<Operation *>()) {
    if (!isa<tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(store))
      continue;
    Value pointer = store->getOperand(0);
    int64_t size = llvm::product_of(getShape(pointer));
    if (search.mostWarps == 1 ||
        size >= int64_t{search.mostWarps} * search.warpSize ||
        !isRunByAllThreads(store))
      continue;
    auto isOvertaken = [&](Operation *user) {
      return isa<tt::LoadOp>(user) && precedes(user, store) &&
             !hasBarrierBetween(user, store) &&
             reachesMoreThan(user->getResult(0), store);
    };
    if (llvm::any_of(pointer.getUsers(), isOvertaken) && search.hit(store))
      askForBarrier(store, Side::Before);
  }
});

} // namespace errata
