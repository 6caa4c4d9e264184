//===- BlockPointerMerge.cpp - Block pointers that control flow chooses ---===//
//
// Triton carries only a block pointer's offsets through branches and loops, and
// takes the rest from one `make_block_ptr`. It aborts on a `while`, a select or
// an early `return`. The cure carries every field.
//
//===----------------------------------------------------------------------===//

#include "EarlyReturns.h"
#include "Fields.h"

namespace errata {

static bool isBlockPointer(Value value) {
  return tt::isTensorPointerType(value.getType());
}

static SmallVector<Operation *> getBlockAccesses(ModuleOp module) {
  SmallVector<Operation *> accesses;
  module.walk([&](Operation *op) {
    if (isa<tt::LoadOp, tt::StoreOp>(op) && isBlockPointer(op->getOperand(0)))
      accesses.push_back(op);
  });
  return accesses;
}

static Operation *findUntraceable(ModuleOp module) {
  for (Operation *access : getBlockAccesses(module))
    if (!Makers(access->getOperand(0)).isTraceable)
      return access;
  return nullptr;
}

static Detector blockPointerMerge("block-pointer-merge", [](Search &search) {
  auto isMerged = [](Operation *op) {
    return (isStructured(op) ||
            isa<arith::SelectOp, tt::CallOp, BranchOpInterface>(op)) &&
           (llvm::any_of(op->getOperands(), isBlockPointer) ||
            llvm::any_of(op->getResults(), isBlockPointer));
  };
  if (llvm::none_of(search.all<Operation *>(), isMerged))
    return;
  OwningOpRef<ModuleOp> copy = search.inlinedCopy();
  for (Operation *access : getBlockAccesses(*copy))
    if (Makers makers(access->getOperand(0));
        makers.ops.size() > 1 || !makers.isPlain)
      search.hit(access);
  // Triton fails on one that a `while` carries even if nothing accesses it.
  copy->walk([&](scf::WhileOp loop) {
    if (search.findings.empty() &&
        llvm::any_of(loop.getInits(), isBlockPointer))
      search.hit(loop);
  });
  if (search.findings.empty() || !search.shouldCure)
    return;
  if (findUntraceable(*copy)) {
    for (auto function : search.all<tt::FuncOp>())
      removeEarlyReturns(function);
    copy = search.inlinedCopy();
  }
  if (Operation *access = findUntraceable(*copy))
    return search.refuse(access,
                         "this block pointer passes through a call that "
                         "is not inlined; use plain pointers");

  search.module.getBodyRegion().takeBody(copy->getBodyRegion());
  carryFields(search.module, isBlockPointer, getBlockAccesses(search.module));
});

} // namespace errata
