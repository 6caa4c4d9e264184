//===- FlattenOuterOperand.cpp - One buffer for several rounds' operands --===//
//
// In a flattened loop, the code before the inner loop becomes one branch. If it
// also gives a pipelined load its address, it runs several trips early. An
// operand that it puts in shared memory then replaces one that is still in use.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

namespace errata {

static Detector outerOperand("flatten-outer-operand", [](Search &search) {
  for (Operation *dot : search.all<Operation *>()) {
    auto inner = dot->getParentOfType<scf::ForOp>();
    auto outer = inner ? inner->getParentOfType<scf::ForOp>() : nullptr;
    if (!isa<tt::DotOp, tt::DotScaledOp>(dot) || !outer ||
        !outer->hasAttr("tt.flatten"))
      continue;
    auto isOfRound = [&](Value operand) {
      while (Operation *op = operand.getDefiningOp()) {
        if (!inner->isAncestor(op) || !isa<tt::TransOp, tt::ReshapeOp>(op))
          return !inner->isAncestor(op) && outer->isAncestor(op);
        operand = op->getOperand(0);
      }
      return operand.getParentBlock() == outer.getBody();
    };
    if (llvm::any_of(dot->getOperands().take_front(2), isOfRound) &&
        search.hit(dot))
      outer->removeAttr("tt.flatten");
  }
});

} // namespace errata
