//===- TransposedCarry.cpp - RemoveLayoutConversions never ends -----------===//
//
// It computes values again in the layouts that their users want, until nothing
// changes. For a block that a loop carries through a transposition, each layout
// asks for another.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

#include "graft/Analysis/ValueFlow.h"

namespace errata {

/// Whether `from` reaches `to` through ops that Triton would compute again.
static bool feedsCheaply(Value from, Value to) {
  llvm::SetVector<Value> reached;
  reached.insert(from);
  for (size_t index = 0; index < reached.size(); ++index) {
    for (OpOperand &use : Value(reached[index]).getUses()) {
      reached.insert_range(graft::getOutgoing(use));
      Operation *user = use.getOwner();
      if (!isMemoryEffectFree(user) ||
          isa<tt::DotOp, tt::DotScaledOp, RegionBranchOpInterface>(user))
        continue;
      for (Value result : user->getResults())
        if (isa<RankedTensorType>(result.getType()))
          reached.insert(result);
    }
  }
  return reached.contains(to);
}

static Detector transposedCarry("transposed-carry", [](Search &search) {
  for (auto transpose : search.all<tt::TransOp>())
    if (transpose->getParentOfType<LoopLikeOpInterface>() &&
        feedsCheaply(transpose, transpose.getSrc()))
      search.hit(transpose);
});

} // namespace errata
