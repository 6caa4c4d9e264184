//===- DroppedVariable.cpp - A loop's variable that Triton takes for dead -===//
//
// Triton stops updating the variables of a `for` loop that nothing reads. It
// does not count the bounds of an inner `for` as reads, nor what an inner
// `while` passes to its next trip.
//
//===----------------------------------------------------------------------===//

#include "Effects.h"

#include "graft/Analysis/ValueFlow.h"

namespace errata {

/// Adds to `live` whatever its values are computed from.
static void addSources(llvm::SetVector<Value> &live, bool asTritonDoes) {
  for (size_t next = 0; next < live.size(); ++next) {
    Value value = live[next];
    Operation *op = value.getDefiningOp();
    Operation *owner = op ? op : value.getParentBlock()->getParentOp();
    if (!asTritonDoes || !isa<scf::WhileOp>(owner))
      live.insert_range(graft::getIncomingInFunction(value));
    if (op && !isa<scf::ForOp>(op))
      live.insert_range(op->getOperands());
  }
}

/// The reads within `outer` that Triton overlooks.
static llvm::SetVector<Value> getOverlookedReads(scf::ForOp outer) {
  llvm::SetVector<Value> reads;
  outer.getBody()->walk([&](Operation *op) {
    if (auto inner = dyn_cast<scf::ForOp>(op))
      reads.insert_range(ArrayRef<Value>{
          inner.getLowerBound(), inner.getUpperBound(), inner.getStep()});
    else if (auto inner = dyn_cast<scf::WhileOp>(op))
      reads.insert_range(inner.getYieldOp().getOperands());
  });
  return reads;
}

static Detector droppedVariable("dropped-loop-variable", [](Search &search) {
  llvm::SetVector<Value> live;
  SmallVector<std::pair<scf::ForOp, unsigned>> dropped;
  for (auto outer : search.all<scf::ForOp>()) {
    llvm::SetVector<Value> needed = getOverlookedReads(outer);
    if (needed.empty())
      continue;
    if (live.empty()) {
      for (Operation *op : search.all<Operation *>())
        if (!isa<scf::YieldOp, scf::ForOp>(op) && !wouldOpBeTriviallyDead(op))
          live.insert_range(op->getOperands());
      addSources(live, /*asTritonDoes=*/true);
    }
    addSources(needed, /*asTritonDoes=*/false);
    for (auto [index, variable] : llvm::enumerate(outer.getRegionIterArgs()))
      if (needed.contains(variable) && !live.contains(variable) &&
          !live.contains(outer.getResult(index)))
        dropped.emplace_back(outer, index);
  }
  for (auto [loop, index] : dropped) {
    Operation *update = loop.getYieldedValues()[index].getDefiningOp();
    if (!search.hit(update ? update : loop))
      continue;
    ImplicitLocOpBuilder b(loop.getLoc(), loop->getNextNode());
    pretendToStore(b, loop.getResult(index));
  }
});

} // namespace errata
