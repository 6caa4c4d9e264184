//===- Claims.cpp - Keeps what a kernel asserts, assumes and hints --------===//

#include "Check/CheckOps.h"
#include "Prepare/Passes.h"

#include "KernelABI.h"

namespace graft::cpu {

static Operation *require(Operation *op, StringRef kind) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value holds = op->getOperand(0);
  Value fails =
      arith::XOrIOp::create(b, holds, createInteger(b, holds.getType(), 1));
  Operation *check = createCheck(b, kind, fails);
  check->setAttr(kFatalAttr, b.getI32IntegerAttr(1));
  return check;
}

/// For the assertion that `_language.py` puts after each hint on a scalar. It
/// becomes a warning, unless the hint has reached the IR by itself.
static void keepDroppedHint(tt::AssertOp assertion, StringRef divisor) {
  Value value = assertion.getCondition();
  for (Operation *op; (op = value.getDefiningOp()); value = op->getOperand(0)) {
    if (op->hasAttr("tt.divisibility"))
      return;
    if (!isa<arith::CmpIOp, arith::RemSIOp, arith::ExtSIOp, arith::ExtUIOp,
             tt::PtrToIntOp>(op))
      break;
  }
  Operation *check = require(assertion, "dropped_hint");
  check->removeAttr(kFatalAttr);
  check->setAttr("claim", StringAttr::get(check->getContext(), divisor));
}

/// Folding would lose the attributes, so they move to an op of their own.
static void keepHints(Operation *op) {
  if (op->getNumResults() != 1)
    return;
  Value value = op->getResult(0);
  if (!isa<IntegerType, tt::PointerType>(getElementTypeOrSelf(value)) ||
      tt::isTensorPointerType(value.getType()))
    return;
  OpBuilder builder(op->getContext());
  OperationState hint(op->getLoc(), kHintOp, value, {});
  for (auto [attribute, function] :
       {std::pair("tt.divisibility", "multiple_of"),
        {"tt.contiguity", "max_contiguous"},
        {"tt.constancy", "max_constancy"}})
    if (auto claim = op->getAttrOfType<DenseIntElementsAttr>(attribute))
      hint.addAttribute(
          function, builder.getDenseI32ArrayAttr(
                        llvm::map_to_vector(claim, [](const APInt &number) {
                          return static_cast<int32_t>(number.getSExtValue());
                        })));
  builder.setInsertionPointAfter(op);
  if (!hint.attributes.empty())
    builder.create(hint);
}

/// A fence in inline assembly makes relaxed atomics order other accesses.
static void strengthenAtomics(tt::FuncOp kernel) {
  kernel.walk([](Operation *op) {
    if (isAccess(op) && op->hasAttr("sem"))
      op->setAttr("sem",
                  tt::MemSemanticAttr::get(op->getContext(),
                                           tt::MemSemantic::ACQUIRE_RELEASE));
  });
}

static void listSmallDots(tt::FuncOp kernel) {
  // No release of Triton asks for more, along any dimension.
  constexpr int32_t kLargeEnough = 32;
  Builder b(kernel);
  SmallVector<Attribute> dots;
  kernel.walk([&](tt::DotOp dot) {
    ArrayRef<int64_t> result = getShape(dot).take_back(2);
    SmallVector<int32_t> sizes(result.begin(), result.end());
    sizes.push_back(static_cast<int32_t>(getShape(dot.getA()).back()));
    int64_t bits = getElementTypeOrSelf(dot.getA()).getIntOrFloatBitWidth();
    if (*llvm::min_element(sizes) < kLargeEnough)
      dots.push_back(
          b.getDictionaryAttr({{"at", LocationAttr(dot.getLoc())},
                               {"bits", b.getI64IntegerAttr(bits)},
                               {"sizes", b.getDenseI32ArrayAttr(sizes)}}));
  });
  if (!dots.empty())
    kernel->setAttr(kDotsAttr, b.getArrayAttr(dots));
}

#define GEN_PASS_DEF_KEEPCLAIMS
#include "Passes.h.inc"

namespace {
struct KeepClaimsPass : impl::KeepClaimsBase<KeepClaimsPass> {
  using KeepClaimsBase::KeepClaimsBase;
  void runOnOperation() override {
    bool hasFence = false;
    getOperation().walk([&](Operation *op) {
      if (auto assertion = dyn_cast<tt::AssertOp>(op)) {
        if (StringRef message = assertion.getMessage();
            message.consume_front("graft.multiple_of "))
          keepDroppedHint(assertion, message);
        else
          require(op, "assert")->setAttr("message", assertion.getMessageAttr());
        op->erase();
      } else if (isa<tt::BarrierOp>(op)) {
        hasFence |= op->hasAttr("graft.fence");
        ImplicitLocOpBuilder b(op->getLoc(), op);
        if (barriers)
          createEvent(b, kBarrier);
      } else if (hints && isa<tt::AssumeOp>(op)) {
        require(op, "assume");
      } else if (hints) {
        keepHints(op);
      }
    });
    listSmallDots(getOperation());
    if (hasFence)
      strengthenAtomics(getOperation());
  }
};
} // namespace

} // namespace graft::cpu
