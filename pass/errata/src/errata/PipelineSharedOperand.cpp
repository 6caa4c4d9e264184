//===- PipelineSharedOperand.cpp - One buffer too few for wgmma -----------===//

#include "Erratum.h"

#include "graft/Dialect/TTG/Ops.h"

namespace errata {

namespace ttng = graft::ttng;

static bool isCopyToSharedMemory(Operation *op) {
  return isa<ttg::AsyncCopyGlobalToLocalOp, ttng::AsyncTMACopyGlobalToLocalOp>(
      op);
}

/// Whether the pipeliner fills every slot of `ring` before `loop` starts. Each
/// trip then refills the slot that it has just given to its dot.
static bool hasNoSpareSlot(ttg::LocalAllocOp ring, scf::ForOp loop) {
  auto type = ttg::MemDesc::read(ring.getResult().getType());
  if (!type || type->shape.empty() || ring.getInitial())
    return false;
  int64_t filled = 0;
  bool isRefilled = false;
  for (Operation *slot : ring->getUsers())
    for (Operation *user : slot->getUsers()) {
      if (!isCopyToSharedMemory(user) &&
          !graft::isNamed(user, "ttng.async_tma_gather"))
        continue;
      isRefilled |= loop->isAncestor(user);
      filled += !loop->isAncestor(user);
    }
  return isRefilled && filled >= type->shape.front();
}

/// Whether a wait for all dots follows `dot`, before the next copy starts.
static bool isAwaitedInTime(Operation *dot) {
  for (Operation *op = dot->getNextNode(); op && !isCopyToSharedMemory(op);
       op = op->getNextNode())
    if (auto wait = dyn_cast<ttng::WarpGroupDotWaitOp>(op);
        wait && wait.getPending() == 0)
      return true;
  return false;
}

/// The last op of the trip that reads `ring`, such as a branch with a dot.
static Operation *findLastReader(ttg::LocalAllocOp ring, scf::ForOp loop) {
  auto readsRing = [&](Operation *op) {
    return isa<ttng::WarpGroupDotOp, ttg::LocalLoadOp>(op) &&
           llvm::any_of(op->getOperands(), [&](Value operand) {
             return ttg::getAllocation(operand) == ring;
           });
  };
  for (Operation &op : llvm::reverse(*loop.getBody()))
    if (holds(op, readsRing))
      return &op;
  return nullptr;
}

/// Moves `copy`, with the op that closes its group, behind `reader`.
static void postpone(Operation *copy, Operation *reader, scf::ForOp loop) {
  Operation *commit = copy->use_empty() ? nullptr : *copy->user_begin();
  copy->moveAfter(reader);
  if (!commit)
    return;
  // A wait counts the groups that come after its own, and this one changes its
  // place among them.
  int64_t passed = 0;
  for (Operation *op = commit->getNextNode(); op != copy;
       op = op->getNextNode())
    passed += isa<ttg::AsyncCommitGroupOp, ttg::AsyncWaitOp>(op);
  commit->moveAfter(copy);
  loop.walk([&](ttg::AsyncWaitOp wait) {
    int64_t pending = std::max<int64_t>(wait.getPending() - passed, 0);
    wait->setAttr("num", Builder(wait).getI32IntegerAttr(int32_t(pending)));
  });
}

/// The pipeliner puts the last branches of a trip behind its copies.
static void postponeEarlyRefills(Search &search) {
  for (Operation *copy : llvm::filter_to_vector(search.all<Operation *>(),
                                                isCopyToSharedMemory)) {
    auto loop = dyn_cast<scf::ForOp>(copy->getParentOp());
    for (Value operand : copy->getOperands()) {
      ttg::LocalAllocOp ring = loop ? ttg::getAllocation(operand) : nullptr;
      Operation *reader = ring ? findLastReader(ring, loop) : nullptr;
      if (reader && copy->isBeforeInBlock(reader) &&
          hasNoSpareSlot(ring, loop) && search.hit(copy))
        postpone(copy, reader, loop);
    }
  }
}

static Detector sharedOperand("pipeline-shared-operand", [](Search &search) {
  postponeEarlyRefills(search);
  for (auto dot : search.all<ttng::WarpGroupDotOp>()) {
    auto loop = dot->getParentOfType<scf::ForOp>();
    auto isOverwritten = [&](Value operand) {
      ttg::LocalAllocOp ring = ttg::getAllocation(operand);
      return ring && hasNoSpareSlot(ring, loop);
    };
    if (loop && dot.isAsync() &&
        llvm::any_of(dot->getOperands(), isOverwritten) &&
        !isAwaitedInTime(dot) && search.hit(dot))
      dot.setAsync(false);
  }
});

} // namespace errata
