//===- ClusterUnproven.cpp - Ops that go wrong when split over CTAs -------===//

#include "Erratum.h"

namespace errata {

/// A CTA's share of a row must stay wide enough for TMA. Of transposed blocks,
/// only a dot's second operand is known to be shared out rightly.
static bool canShareOut(tt::DescriptorLoadOp load) {
  if (getShape(load).back() * graft::getElementBytes(elementOf(load)) < 64)
    return false;
  auto isSecondOperand = [](OpOperand &use) {
    return isa<tt::DotOp>(use.getOwner()) && use.getOperandNumber() == 1;
  };
  return llvm::all_of(load->getUsers(), [&](Operation *user) {
    return !isa<tt::TransOp>(user) ||
           llvm::all_of(user->getUses(), isSecondOperand);
  });
}

static Detector clusterUnproven("cluster-unproven", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    bool sharesOldValues = isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op) &&
                           !op->use_empty() &&
                           !getShape(op->getResult(0)).empty();
    auto load = dyn_cast<tt::DescriptorLoadOp>(op);
    if (sharesOldValues || (load && !canShareOut(load)) ||
        isa<tt::GatherOp, tt::ScanOp, tt::CatOp, tt::DotScaledOp>(op))
      search.hit(op);
  }
});

} // namespace errata
