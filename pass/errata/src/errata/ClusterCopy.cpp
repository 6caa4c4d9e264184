//===- ClusterCopy.cpp - An op is repeated for a second layout ------------===//

#include "Derived.h"
#include "Effects.h"

namespace errata {

/// Whether it may come to be wanted in two layouts.
static bool fansOut(Value value) {
  return !getShape(value).empty() &&
         llvm::any_of(getDerived(value), [](Value derived) {
           return !getShape(derived).empty() && derived.hasNUsesOrMore(2);
         });
}

static bool cannotBeCopied(OpResult result) {
  return !getShape(result).empty() && !result.use_empty() &&
         (result.getResultNumber() > 0 || mayChangeMemory(result.getOwner()));
}

// For a value that is wanted in two layouts, PlanCTA copies its op, effects and
// all, and takes the copy's first result. That also doubles the uses of every
// value that the op reads, which may be a loop.
static Detector clusterCopy("cluster-copy", [](Search &search) {
  SmallVector<Operation *> ops = search.all<Operation *>();
  auto isCopiedWithAllItReads = [](Operation *op) {
    return isa<RegionBranchOpInterface>(op) &&
           llvm::any_of(op->getResults(), fansOut);
  };
  for (Operation *op : ops) {
    auto isCopied = [&](OpResult result) {
      return cannotBeCopied(result) &&
             (fansOut(result) || llvm::any_of(ops, [&](Operation *later) {
                return precedes(op, later) && isCopiedWithAllItReads(later);
              }));
    };
    if (llvm::any_of(op->getResults(), isCopied))
      search.hit(op);
  }
});

} // namespace errata
