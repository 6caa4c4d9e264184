//===- ConditionalHint.cpp - A hint escapes from its branch ---------------===//

#include "Effects.h"

#include "mlir/IR/Dominance.h"

namespace errata {

static constexpr StringLiteral kHints[] = {"tt.divisibility", "tt.contiguity",
                                           "tt.constancy"};

/// The hint that the hook has put on `op`, to show where the kernel gave it.
static std::optional<NamedAttribute> getMarkedHint(tt::BitcastOp op) {
  if (op->use_empty() && op.getType() == op.getSrc().getType() &&
      op.getSrc().getDefiningOp())
    for (StringRef name : kHints)
      if (auto hint = op->getAttrDictionary().getNamed(name))
        return hint;
  return std::nullopt;
}

/// The innermost branch that holds `mark` but not its value's definition. A
/// loop's body is one too, since it may run no trips.
static Block *findBranch(tt::BitcastOp mark) {
  Block *home = mark.getSrc().getParentBlock(), *block = mark->getBlock();
  while (block != home && !isa<scf::IfOp, scf::ForOp, scf::WhileOp, tt::FuncOp>(
                              block->getParentOp()))
    block = block->getParentOp()->getBlock();
  return block == home ? nullptr : block;
}

/// Triton cannot fold it, and knows as much of it as of `value`.
static Value createCopy(ImplicitLocOpBuilder &b, Value value) {
  bool isPointer = isa<tt::PointerType>(elementOf(value));
  Type integer = isPointer ? b.getI32Type() : elementOf(value);
  Value zero = arith::ExtUIOp::create(b, integer, createOpaqueFalse(b));
  int64_t shift = std::min(integer.getIntOrFloatBitWidth(), 32U) - 2;
  zero = arith::MulIOp::create(b, zero, createInteger(b, integer, 1 << shift));
  if (!getShape(value).empty())
    zero = tt::SplatOp::create(b, withElement(value.getType(), integer), zero);
  if (isPointer)
    return tt::AddPtrOp::create(b, value.getType(), value, zero);
  return arith::AddIOp::create(b, value, zero);
}

static Detector conditionalHint("conditional-hint", [](Search &search) {
  DominanceInfo dominance;
  auto isSharedByResults = [](Value value) {
    Operation *op = value.getDefiningOp();
    return op->getNumResults() > 1 &&
           !isa<RegionBranchOpInterface, tt::CallOp>(op);
  };
  auto escapes = [&](tt::BitcastOp mark) {
    Block *branch = findBranch(mark);
    auto isOutside = [&](Operation *user) {
      return branch && !dominance.dominates(branch, user->getBlock());
    };
    Type element = elementOf(mark);
    return !isa<FloatType>(element) && !element.isInteger(1) &&
           (isSharedByResults(mark.getSrc()) ||
            llvm::any_of(mark.getSrc().getUsers(), isOutside));
  };
  auto marks =
      llvm::filter_to_vector(search.all<tt::BitcastOp>(), [](tt::BitcastOp op) {
        return getMarkedHint(op).has_value();
      });
  llvm::SetVector<Operation *> cured;
  for (tt::BitcastOp mark : marks) {
    if (escapes(mark) && search.hit(mark)) {
      mark.getSrc().getDefiningOp()->removeAttr(getMarkedHint(mark)->getName());
      cured.insert(mark);
    }
  }
  for (tt::BitcastOp mark : marks) {
    if (cured.contains(mark) && escapes(mark)) {
      Value value = mark.getSrc();
      Block *branch = findBranch(mark);
      ImplicitLocOpBuilder b(mark.getLoc(),
                             value.getDefiningOp()->getNextNode());
      if (branch)
        b.setInsertionPointToStart(branch);
      Value copy = createCopy(b, value);
      value.replaceUsesWithIf(copy, [&](OpOperand &use) {
        return dominance.properlyDominates(copy, use.getOwner());
      });
    }
    // This also gives back a hint that the value had outside the branch.
    NamedAttribute hint = *getMarkedHint(mark);
    if (!cured.empty())
      mark.getSrc().getDefiningOp()->setAttr(hint.getName(), hint.getValue());
    mark.erase();
  }
});

} // namespace errata
