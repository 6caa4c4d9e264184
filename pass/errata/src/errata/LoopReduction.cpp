//===- LoopReduction.cpp - OptimizeThreadLocality assumes too much --------===//

#include "Axes.h"

namespace errata {

/// The yield of a reduction that OptimizeThreadLocality takes on, or null.
static OpOperand *matchLocalityCandidate(tt::ReduceOp reduce) {
  Block &combiner = reduce.getCombineOp().front();
  Value input = reduce.getOperand(0);
  auto loop = dyn_cast<scf::ForOp>(reduce->getParentOp());
  if (!loop || combiner.getOperations().size() != 2 ||
      !isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp, arith::MaxNumFOp,
           arith::MinimumFOp, arith::MinNumFOp>(combiner.front()) ||
      !input.getDefiningOp<tt::LoadOp>() || getShape(input).size() < 2 ||
      reduce.getAxis() + 1 != getShape(input).size() || !reduce->hasOneUse() ||
      !reduce->user_begin()->hasOneUse())
    return nullptr;
  OpOperand &yield = *reduce->user_begin()->use_begin();
  if (!isa<scf::YieldOp>(yield.getOwner()))
    return nullptr;
  // Triton takes a yield of a nested branch or loop for that of this loop.
  if (yield.getOwner()->getParentOp() != loop)
    return &yield;
  Value initial = loop.getInitArgs()[yield.getOperandNumber()];
  return matchPattern(initial, m_Constant()) ? &yield : nullptr;
}

/// Whether it is `total = total OP reduce(OP)`, read only once after the loop.
static bool isPlainAccumulation(tt::ReduceOp reduce, OpOperand &yield) {
  auto loop = cast<scf::ForOp>(reduce->getParentOp());
  Operation *combiner = reduce.getSingleCombiner();
  Operation *update = yield.get().getDefiningOp();
  if (yield.getOwner()->getParentOp() != loop || !combiner ||
      update->getName() != combiner->getName())
    return false;
  Value total = loop.getRegionIterArg(yield.getOperandNumber());
  return total.hasOneUse() && *total.user_begin() == update &&
         loop.getResult(yield.getOperandNumber()).hasOneUse();
}

static Detector loopReduction("loop-reduction", [](Search &search) {
  for (auto reduce : search.all<tt::ReduceOp>())
    if (OpOperand *yield = matchLocalityCandidate(reduce))
      if (!isPlainAccumulation(reduce, *yield))
        search.hit(reduce);
});

/// Whether Coalesce is sure to lay a load from `address` out along its rows.
static bool isLaidOutByRows(const graft::AxisFacts &address) {
  return !address.empty() &&
         llvm::all_of(llvm::drop_end(address), [&](graft::AxisFact fact) {
           return fact.contiguity < address.back().contiguity;
         });
}

// The pass regroups a thread's registers by their numbers, which keeps rows
// apart only if the reduced dimension comes first in the layout.
static Detector loopReductionOrder("loop-reduction-order", [](Search &search) {
  for (auto reduce : search.all<tt::ReduceOp>()) {
    OpOperand *yield = matchLocalityCandidate(reduce);
    if (!yield || !isPlainAccumulation(reduce, *yield))
      continue;
    Value address = reduce.getOperand(0).getDefiningOp<tt::LoadOp>().getPtr();
    for (bool stopsAtReshape : {false, true}) {
      auto claims = graft::AxisAnalysis::predict(
          search.module, getAxisFlaws(search.release, stopsAtReshape));
      if (!isLaidOutByRows(claims.get(address))) {
        search.hit(reduce);
        break;
      }
    }
  }
});

} // namespace errata
