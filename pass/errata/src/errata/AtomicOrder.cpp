//===- AtomicOrder.cpp - Atomics that order less than they say ------------===//

#include "Effects.h"
#include "LateBarriers.h"

namespace errata {

/// Whether an op that passes `test` may run just before `op`, or just after it,
/// with no barrier between. A `noinline` function's caller may hold any op.
static bool isBeside(Operation *op, bool isAfter,
                     function_ref<bool(Operation *)> test) {
  auto step = [&](Operation *from) {
    return isAfter ? from->getNextNode() : from->getPrevNode();
  };
  for (; !isa<tt::FuncOp>(op); op = op->getParentOp()) {
    for (Operation *other = step(op); other; other = step(other)) {
      if (isa<tt::BarrierOp>(other))
        return false;
      if (holds(*other, test))
        return true;
    }
    Operation *parent = op->getParentOp();
    if ((isa<LoopLikeOpInterface>(parent) ||
         !op->getParentRegion()->hasOneBlock()) &&
        holds(*parent, test))
      return true;
  }
  return !cast<tt::FuncOp>(op).isPublic();
}

static Detector atomicBarriers("atomic-barriers", [](Search &search) {
  if (search.isOnTTGIR)
    return placeBarriers(search);
  bool polls = holds(*search.module, [](Operation *op) {
    auto load = dyn_cast<tt::LoadOp>(op);
    return load ? load.getIsVolatile()
                : isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op) && !op->use_empty();
  });
  for (Operation *op : search.all<Operation *>()) {
    if (!maySignal(op) || !isRunByAllThreads(op))
      continue;
    tt::MemSemantic order =
        op->getAttrOfType<tt::MemSemanticAttr>("sem").getValue();
    bool isScalar = getShape(op->getResult(0)).empty();
    // A count that nobody reads back can publish writes, and no more.
    bool onlyCounts =
        !polls && op->use_empty() && order == tt::MemSemantic::ACQUIRE_RELEASE;
    auto accesses = [&](Operation *other) {
      if (other == op || other->getNumRegions())
        return false;
      if (isa<tt::LoadOp, tt::DescriptorLoadOp>(other))
        return !onlyCounts;
      // The same thread makes every scalar write.
      if (isScalar && isa<tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(other))
        return !getShape(other->getOperand(0)).empty();
      return !isa<tt::BarrierOp>(other) && mayChangeMemory(other);
    };
    bool before = order != tt::MemSemantic::ACQUIRE &&
                  isBeside(op, /*isAfter=*/false, accesses);
    // A scalar result reaches the other threads through a barrier.
    bool after = order != tt::MemSemantic::RELEASE && !onlyCounts &&
                 (!isScalar || op->use_empty()) &&
                 isBeside(op, /*isAfter=*/true, accesses);
    if ((!before && !after) || !search.hit(op))
      continue;
    if (before)
      askForBarrier(op, Side::Before);
    if (after)
      askForBarrier(op, Side::After);
  }
});

// Triton makes a load of such an atomic, and does not say that it has effects.
static Detector droppedAcquire("dropped-acquire", [](Search &search) {
  for (auto op : search.all<tt::AtomicRMWOp>()) {
    if (!isAllZeros(op.getVal()) || !op->use_empty() || !getShape(op).empty() ||
        op.getSem() != tt::MemSemantic::ACQUIRE || !search.hit(op))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
    pretendToStore(b, op);
  }
});

} // namespace errata
