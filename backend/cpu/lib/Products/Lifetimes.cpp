//===- Lifetimes.cpp - For how long what a load reads stays as it is ------===//

#include "Products/Lifetimes.h"

#include "Check/CheckOps.h"
#include "Products/ProductOps.h"

namespace graft::cpu {

Lifetimes::Lifetimes(tt::FuncOp kernel) {
  kernel.walk([&](Operation *op) {
    auto load = dyn_cast<tt::LoadOp>(op);
    if (load ? load.getIsVolatile() : isAccess(op))
      effects.push_back(op);
  });
}

bool Lifetimes::mayPrecede(Operation *first, Operation *second) {
  Region *shared = first->getParentRegion();
  while (!shared->findAncestorOpInRegion(*second))
    shared = shared->getParentRegion();
  for (Operation *op = shared->getParentOp(); op; op = op->getParentOp())
    if (!isa<scf::IfOp, scf::ExecuteRegionOp, tt::FuncOp, ModuleOp>(op))
      return true;
  return !dominance.properlyDominates(shared->findAncestorOpInRegion(*second),
                                      shared->findAncestorOpInRegion(*first));
}

Lifetime Lifetimes::find(tt::LoadOp load, Operation *span) {
  if (llvm::any_of(effects,
                   [&](Operation *op) { return span->isAncestor(op); }))
    return Lifetime::Call;
  auto earlier = llvm::filter_to_vector(
      effects, [&](Operation *op) { return mayPrecede(op, load); });
  if (!llvm::all_of(earlier, llvm::IsaPred<tt::StoreOp>))
    return Lifetime::Product;
  noted.insert_range(earlier);
  return Lifetime::Launch;
}

void Lifetimes::noteStores() {
  for (Operation *store : noted)
    OpBuilder(store).create(OperationState(store->getLoc(), kNoteStoreOp,
                                           store->getOperand(0), {}));
}

} // namespace graft::cpu
