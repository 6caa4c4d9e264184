//===- Accesses.cpp - Tells the runtime of each access and each trip ------===//

#include "Check/CheckOps.h"
#include "Check/Origins.h"
#include "Prepare/Passes.h"

#include "KernelABI.h"

namespace graft::cpu {

/// Whether a compare-and-swap tests `loaded`, so that a stale value only makes
/// the kernel try again.
static bool isGuess(Value loaded) {
  SetVector<Value> values;
  values.insert(loaded);
  for (size_t next = 0; next < values.size(); ++next) {
    for (OpOperand &use : values[next].getUses()) {
      Operation *op = use.getOwner();
      if (isa<tt::AtomicCASOp>(op) && use.getOperandNumber() == 1)
        return true;
      values.insert_range(getDestinations(use));
      if (isa<tt::BitcastOp, arith::BitcastOp, arith::SelectOp>(op))
        values.insert(op->getResult(0));
    }
  }
  return false;
}

static uint32_t getUse(Operation *op) {
  if (auto load = dyn_cast<tt::LoadOp>(op)) {
    if (load.getIsVolatile())
      return kPolls | kObserves;
    return isGuess(load) ? kPolls : kLoads;
  }
  if (isa<tt::StoreOp>(op))
    return kStores;
  uint32_t use =
      isa<tt::AtomicLoadOp, tt::AtomicPollOp>(op) ? kPolls : kUpdates;
  if (op->getAttrOfType<tt::MemSyncScopeAttr>("scope").getValue() ==
      tt::MemSyncScope::CTA)
    return use;
  tt::MemSemantic order =
      op->getAttrOfType<tt::MemSemanticAttr>("sem").getValue();
  bool isBoth = order == tt::MemSemantic::ACQUIRE_RELEASE;
  if (use == kUpdates && (isBoth || order == tt::MemSemantic::RELEASE))
    use |= kReleases;
  // A program that ignores the result cannot know whom it came after.
  if ((isBoth || order == tt::MemSemantic::ACQUIRE) &&
      (!op->use_empty() || isa<tt::AtomicPollOp>(op)))
    use |= kObserves;
  return use;
}

static void instrument(Operation *op, Origins *origins) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value pointer = op->getOperand(0);
  int32_t known = findOrigin(pointer);
  Value origin = known >= 0 ? createInteger(b, b.getI64Type(), known)
                            : origins->get(pointer);
  Value mask = getAccessMask(op);
  if (!mask)
    mask = createInteger(b, withElement(pointer.getType(), b.getI1Type()), 1);
  auto create = [&](uint32_t use) {
    OperationState state(op->getLoc(), kAccessOp, {pointer, origin, mask}, {});
    if (auto store = dyn_cast<tt::StoreOp>(op))
      state.addOperands(store.getValue());
    state.addAttribute(kUseAttr,
                       b.getI32IntegerAttr(static_cast<int32_t>(use)));
    if (Attribute order = op->getAttr(kOrderAttr))
      state.addAttribute("order", order);
    b.OpBuilder::create(state);
  };
  uint32_t use = getUse(op);
  create(use);
  b.setInsertionPointAfter(op);
  if (use & kObserves)
    create(kAcquires);
}

static bool isLoop(Operation *op) { return isa<scf::ForOp, scf::WhileOp>(op); }

static void markTrips(ArrayRef<Operation *> accesses) {
  SetVector<Operation *> loops;
  for (Operation *op : accesses)
    while ((op = op->getParentOp()))
      if (isLoop(op))
        loops.insert(op);
  for (Operation *loop : loops) {
    int32_t depth = 0;
    for (Operation *op = loop; (op = op->getParentOp());)
      depth += isLoop(op);
    ImplicitLocOpBuilder b(loop->getLoc(), loop);
    createEvent(b, kLoopEntry, depth);
    b.setInsertionPointToStart(&loop->getRegion(0).front());
    createEvent(b, kTrip, depth);
    b.setInsertionPointAfter(loop);
    createEvent(b, kLoopExit, depth);
  }
}

#define GEN_PASS_DEF_CHECKACCESSES
#include "Passes.h.inc"

namespace {
struct CheckAccessesPass : impl::CheckAccessesBase<CheckAccessesPass> {
  using CheckAccessesBase::CheckAccessesBase;
  void runOnOperation() override {
    SmallVector<Operation *> accesses;
    getOperation().walk([&](Operation *op) {
      if (isAccess(op))
        accesses.push_back(op);
    });
    std::optional<Origins> origins;
    if (llvm::any_of(accesses, [](Operation *op) {
          return findOrigin(op->getOperand(0)) < 0;
        }))
      origins.emplace(getOperation());
    for (Operation *op : accesses)
      instrument(op, origins ? &*origins : nullptr);
    if (trips)
      markTrips(accesses);
  }
};
} // namespace

} // namespace graft::cpu
