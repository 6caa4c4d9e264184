//===- RepeatedAsm.cpp - A side effect is repeated for another layout -----===//
//
// RemoveLayoutConversions computes a value again rather than convert it, even
// if that has a side effect. It puts the copy beside the original. So this
// numbers such ops on TTIR, and on TTGIR turns each copy into a conversion.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

namespace errata {

static constexpr StringLiteral kEffectNumber = "errata.effect";

static SmallVector<Operation *> getImpureElementwiseOps(Search &search) {
  return llvm::filter_to_vector(search.all<Operation *>(), [](Operation *op) {
    return isa<tt::ElementwiseInlineAsmOp, tt::ExternElementwiseOp>(op) &&
           !isMemoryEffectFree(op) &&
           isa<RankedTensorType>(op->getResult(0).getType());
  });
}

static Attribute getLayoutOf(Value block) {
  return cast<RankedTensorType>(block.getType()).getEncoding();
}

static Detector repeatedAsm("repeated-asm", [](Search &search) {
  DenseMap<std::pair<Block *, Attribute>, Operation *> originals;
  for (auto [index, op] : llvm::enumerate(getImpureElementwiseOps(search))) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Attribute layout = getLayoutOf(op->getResult(0));
    if (!layout && !op->use_empty())
      op->setAttr(kEffectNumber, b.getI64IntegerAttr(index));
    Attribute number = layout ? op->removeAttr(kEffectNumber) : nullptr;
    if (!number)
      continue;
    Operation *&original = originals[{op->getBlock(), number}];
    // With the same layout, it belongs to another trip of a loop.
    if (!original || getLayoutOf(original->getResult(0)) == layout) {
      original = op;
    } else if (search.hit(op)) {
      for (auto [copy, value] :
           llvm::zip(op->getResults(), original->getResults()))
        copy.replaceAllUsesWith(
            ttg::convertLayout(b, b.getLoc(), value, layout));
      op->erase();
    }
  }
});

} // namespace errata
