//===- Derived.h - What is computed from a block, short of a dot ----------===//

#ifndef GRAFT_ERRATA_DERIVED_H
#define GRAFT_ERRATA_DERIVED_H

#include "Erratum.h"

#include "graft/Analysis/ValueFlow.h"

namespace errata {

/// `from`, and the values that it reaches through loops, branches and pure ops
/// other than dots.
inline llvm::SetVector<Value> getDerived(Value from) {
  llvm::SetVector<Value> reached;
  reached.insert(from);
  for (size_t index = 0; index < reached.size(); ++index) {
    for (OpOperand &use : Value(reached[index]).getUses()) {
      reached.insert_range(graft::getOutgoing(use));
      Operation *user = use.getOwner();
      if (isMemoryEffectFree(user) &&
          !isa<tt::DotOp, tt::DotScaledOp, RegionBranchOpInterface>(user))
        reached.insert_range(user->getResults());
    }
  }
  return reached;
}

} // namespace errata

#endif // GRAFT_ERRATA_DERIVED_H
