//===- DescriptorOrder.cpp - TMA runs apart from the kernel's own accesses ===//

#include "Descriptors.h"
#include "Effects.h"

namespace errata {

/// Whether `op` tells other programs that earlier writes are done.
static bool releases(Operation *op) {
  auto order = op->getAttrOfType<tt::MemSemanticAttr>("sem");
  return order && getShape(op->getOperand(0)).empty() &&
         (order.getValue() == tt::MemSemantic::RELEASE ||
          order.getValue() == tt::MemSemantic::ACQUIRE_RELEASE);
}

/// Whether a later trip of a loop can read what `write` wrote. A tile that is
/// updated in place and then left is not read again.
static bool isReadOnLaterTrip(Operation *write, Operation *read) {
  auto loop = write->getParentOfType<LoopLikeOpInterface>();
  while (loop && !loop->isAncestor(read))
    loop = loop->getParentOfType<LoopLikeOpInterface>();
  if (!loop)
    return false;
  auto store = dyn_cast<tt::DescriptorStoreOp>(write);
  auto load = dyn_cast<tt::DescriptorLoadOp>(read);
  return !store || !load ||
         !llvm::equal(store.getIndices(), load.getIndices()) ||
         llvm::all_of(store.getIndices(), [&](Value index) {
           return loop.isDefinedOutsideOfLoop(index);
         });
}

static bool mustSee(Operation *later, Operation *write,
                    ArrayRef<tt::BarrierOp> barriers) {
  if (releases(later))
    return isDescriptorWrite(write) && precedes(write, later);
  bool isByPointer =
      isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(later);
  if (!isDescriptorRead(later) &&
      !(isDescriptorWrite(write) && (isByPointer || isDescriptorWrite(later))))
    return false;
  // A barrier says that the two may meet, whatever arguments they come from.
  if (llvm::any_of(barriers, [&](tt::BarrierOp barrier) {
        return precedes(write, barrier) && precedes(barrier, later);
      }))
    return true;
  // Two writes of one kind are taken to be of different tiles.
  return (later->getName() != write->getName()) &&
         shareOrigin(write->getOperand(0), later->getOperand(0)) &&
         (precedes(write, later) || isReadOnLaterTrip(write, later));
}

// Triton waits only until a descriptor store has read its buffer, and puts no
// fence between TMA and ordinary accesses to global memory.
static Detector descriptorOrder("descriptor-store-order", [](Search &search) {
  SmallVector<Operation *> ops = search.all<Operation *>();
  if (llvm::none_of(ops, isDescriptorWrite) &&
      llvm::none_of(ops, isDescriptorRead))
    return;
  SmallVector<tt::BarrierOp> barriers = search.all<tt::BarrierOp>();
  for (Operation *write : ops) {
    if (!isDescriptorWrite(write) && !isa<tt::StoreOp>(write))
      continue;
    if (llvm::none_of(
            ops, [&](Operation *op) { return mustSee(op, write, barriers); }) ||
        !search.hit(write))
      continue;
    ImplicitLocOpBuilder b(write->getLoc(), write->getNextNode());
    tt::ElementwiseInlineAsmOp::create(
        b, TypeRange{b.getI32Type()},
        "cp.async.bulk.wait_group 0; fence.proxy.async; mov.b32 $0, 0;", "=r",
        /*pure=*/false, /*packed_element=*/1, ValueRange());
    tt::BarrierOp::create(b);
  }
});

} // namespace errata
