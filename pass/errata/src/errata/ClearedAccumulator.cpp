//===- ClearedAccumulator.cpp - A loop's result misses its last clearing --===//

#include "Erratum.h"

namespace errata {

/// Whether `value` is a choice of which one side is zeros.
static bool mayBeCleared(Value value) {
  SmallVector<Value> sides;
  if (auto select = value.getDefiningOp<arith::SelectOp>())
    sides = {select.getTrueValue(), select.getFalseValue()};
  else if (auto branch = value.getDefiningOp<scf::IfOp>())
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      sides.push_back(
          yield.getOperand(cast<OpResult>(value).getResultNumber()));
  return llvm::any_of(sides, isAllZeros);
}

// OptimizeAccumulatorInit leaves the clearing to the next trip's dot.
static Detector clearedAccumulator("cleared-accumulator", [](Search &search) {
  for (auto loop : search.all<scf::ForOp>())
    for (auto [variable, next, result] :
         llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues(),
                   loop.getResults()))
      if (llvm::any_of(variable.getUsers(),
                       llvm::IsaPred<tt::DotOp, tt::DotScaledOp>) &&
          mayBeCleared(next) && (!result.use_empty() || !variable.hasOneUse()))
        search.hit(next.getDefiningOp());
});

} // namespace errata
