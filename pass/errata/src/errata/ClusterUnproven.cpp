//===- ClusterUnproven.cpp - Ops that go wrong when split over CTAs -------===//

#include "Effects.h"

namespace errata {

/// A CTA's share of a row must stay wide enough for TMA.
static bool isNarrow(Value tile) {
  return getShape(tile).back() * graft::getElementBytes(elementOf(tile)) < 64;
}

/// No transposed block is shared out rightly before 3.9, and then only a dot's
/// second operand is known to be.
static bool canShareOut(tt::DescriptorLoadOp load) {
  if (isNarrow(load))
    return false;
  auto isSecondOperand = [](OpOperand &use) {
    return isa<tt::DotOp>(use.getOwner()) && use.getOperandNumber() == 1;
  };
  return llvm::all_of(load->getUsers(), [&](Operation *user) {
    return !isa<tt::TransOp>(user) ||
           llvm::all_of(user->getUses(), isSecondOperand);
  });
}

/// Several CTAs may hold a copy of the block, and nothing makes them wait.
static bool updatesInPlace(Operation *op) {
  auto store = dyn_cast<tt::StoreOp>(op);
  return store &&
         llvm::any_of(store.getPtr().getUsers(), llvm::IsaPred<tt::LoadOp>);
}

static Detector clusterUnproven("cluster-unproven", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    auto load = dyn_cast<tt::DescriptorLoadOp>(op);
    auto store = dyn_cast<tt::DescriptorStoreOp>(op);
    if ((load && !canShareOut(load)) || (store && isNarrow(store.getSrc())) ||
        updatesInPlace(op) ||
        isa<tt::GatherOp, tt::ScanOp, tt::CatOp, tt::DotScaledOp, tt::BarrierOp,
            tt::DescriptorReduceOp>(op))
      search.hit(op);
  }
});

// Nothing makes the other CTAs wait for an atomic, or hands them its result.
// And a block that takes another's split can repeat, in registers or in CTAs.
static Detector clusterAtomic("cluster-atomic", [](Search &search) {
  for (Operation *op : search.all<Operation *>())
    if (isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op) &&
        (maySignal(op) || !op->use_empty() ||
         !getShape(op->getResult(0)).empty()))
      search.hit(op);
});

} // namespace errata
