//===- OverflowTests.cpp - The assertions of Triton's debug mode ----------===//
//
// With `debug=True` the front end repeats each sum and product in 64 bits, and
// asserts that the result fits 32. That must not be asked of a widened op.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;

namespace graft::widen {

/// These hold the message, on the op that was tested.
static constexpr StringLiteral kSigned = "widen.fits_signed";
static constexpr StringLiteral kUnsigned = "widen.fits_unsigned";

void setAsideOverflowTests(ModuleOp module) {
  module.walk([](triton::AssertOp check) {
    Operation *tested = check->getNextNode();
    if (!check.getMessage().starts_with("int32 overflow detected") ||
        !isa<AddIOp, SubIOp, MulIOp>(tested))
      return;
    bool isUnsigned =
        llvm::any_of(tested->getOperand(0).getUsers(), llvm::IsaPred<ExtUIOp>);
    tested->setAttr(isUnsigned ? kUnsigned : kSigned, check.getMessageAttr());
    check.erase();
  });
}

static void restore(Operation *op, StringRef mark) {
  auto message = cast_if_present<StringAttr>(op->removeAttr(mark));
  if (!message || !hasWidth(op->getResult(0), 32))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  b.setInsertionPointAfter(op);
  Type type = withElement(op->getResult(0).getType(), b.getI64Type());
  auto extend = [&](Value value) -> Value {
    if (mark == kUnsigned)
      return ExtUIOp::create(b, type, value);
    return ExtSIOp::create(b, type, value);
  };
  Operation *exact = b.OpBuilder::create(
      op->getLoc(), op->getName().getIdentifier(),
      {extend(op->getOperand(0)), extend(op->getOperand(1))}, type);
  triton::AssertOp::create(b,
                           CmpIOp::create(b, CmpIPredicate::eq,
                                          exact->getResult(0),
                                          extend(op->getResult(0))),
                           message);
}

void restoreOverflowTests(ModuleOp module) {
  module.walk([](Operation *op) {
    restore(op, kSigned);
    restore(op, kUnsigned);
  });
}

} // namespace graft::widen
