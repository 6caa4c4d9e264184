//===- SignedDivision.cpp - AxisInfo forgets negative dividends -----------===//

#include "Pipelining.h"

#include "graft/Analysis/AxisModel.h"
#include "graft/Analysis/ValueFlow.h"

namespace errata {

/// Whether `value` goes only into addresses and their masks. Only there does
/// the cure cost time.
static bool onlyLocates(Value value) {
  llvm::SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      auto load = dyn_cast<tt::LoadOp>(user);
      auto store = dyn_cast<tt::StoreOp>(user);
      if (isa<tt::AddPtrOp>(user) || (load && use.get() == load.getMask()) ||
          (store && use.get() != store.getValue()))
        continue;
      if (auto onward = graft::getOutgoing(use); !onward.empty())
        reached.insert_range(onward);
      else if (isPure(user) && user->getNumResults() > 0)
        reached.insert_range(user->getResults());
      else
        return false;
    }
  return true;
}

// Of 8k, 8k+1... AxisInfo says that the quotients by 8 are equal and that the
// remainders are consecutive. Below zero neither is so.
static Detector signedDivision("signed-division", [](Search &search) {
  graft::AxisModel beliefs;
  // These are copied for single trips of a loop, where any number may be even.
  llvm::SetVector<Operation *> copied;
  if (!search.isOnTTGIR)
    for (auto [loop, stages] :
         getPipelinedLoops(search.module, search.numStages)) {
      copied.insert_range(getEarlyOps(loop));
      if (search.copiesLastTrips && !getPrefetchedLoads(loop).empty())
        loop.walk([&](Operation *op) { copied.insert(op); });
    }
  for (Operation *op : search.all<Operation *>()) {
    if (!isa<arith::DivSIOp, arith::RemSIOp>(op) ||
        op->hasAttr(isa<arith::DivSIOp>(op) ? "tt.constancy" : "tt.contiguity"))
      continue;
    bool isMisjudged = false;
    for (auto [dim, extent] : llvm::enumerate(getShape(op->getResult(0)))) {
      graft::AxisBelief dividend = beliefs.get(op->getOperand(0), dim);
      graft::AxisBelief divisor = beliefs.get(op->getOperand(1), dim);
      bool mayBeEven =
          copied.contains(op) || (dividend.maybeEven && divisor.maybeEven);
      isMisjudged |= extent > 1 && dividend.maybeConsecutive &&
                     divisor.maybeRepeated && mayBeEven;
    }
    if (!isMisjudged)
      continue;
    Value dividend = op->getOperand(0);
    bool isSafe = onlyLocates(op->getResult(0))
                      ? search.isNonNegativeInTiles(dividend)
                      : search.isNonNegative(dividend);
    if (isSafe || !search.hit(op))
      continue;
    for (StringRef hint : {"tt.constancy", "tt.contiguity", "tt.divisibility"})
      setHintToOne(op, hint);
  }
});

} // namespace errata
