//===- FlattenInvariantInner.cpp - The inner loop is hoisted away ---------===//

#include "Erratum.h"

namespace errata {

static Detector flattenInvariant("flatten-invariant-inner", [](Search &search) {
  for (auto outer : search.all<scf::ForOp>()) {
    if (!outer->hasAttr("tt.flatten"))
      continue;
    DenseSet<Operation *> hoisted;
    for (Operation &op : outer.getBody()->without_terminator()) {
      bool isInvariant = isMemoryEffectFree(&op);
      op.walk([&](Operation *nested) {
        for (Value operand : nested->getOperands())
          isInvariant &= outer.isDefinedOutsideOfLoop(operand) ||
                         hoisted.contains(operand.getDefiningOp()) ||
                         op.isAncestor(operand.getParentBlock()->getParentOp());
      });
      if (!isInvariant)
        continue;
      hoisted.insert(&op);
      bool holdsLoop = holds(op, llvm::IsaPred<scf::ForOp>);
      if (holdsLoop && search.hit(&op))
        outer->removeAttr("tt.flatten");
    }
  }
});

} // namespace errata
