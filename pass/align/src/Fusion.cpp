//===- Fusion.cpp - Has the middle and the ends round alike ---------------===//

#include "Peel.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// The op that gives `value`, if it may end in a multiplication.
static Operation *getProduct(Value value) {
  while (true) {
    Operation *op = value.getDefiningOp();
    bool negates = isa_and_present<arith::NegFOp>(op) ||
                   (isa_and_present<arith::SubFOp>(op) &&
                    matchPattern(op->getOperand(0), m_AnyZeroFloat()));
    if (!negates && !getViewSource(value))
      return isa_and_present<arith::MulFOp, arith::DivFOp,
                             tt::ExternElementwiseOp>(op)
                 ? op
                 : nullptr;
    value = op->getOperands().back();
  }
}

/// LLVM fuses a product into a sum. Where it has a choice, it may choose one
/// way for the middle and another for the ends.
static bool mayFuseEitherWay(Operation *op, const Slice &slice) {
  if (!isa<arith::AddFOp, arith::SubFOp>(op))
    return false;
  Operation *products[] = {getProduct(op->getOperand(0)),
                           getProduct(op->getOperand(1))};
  return (products[0] && products[1]) ||
         llvm::any_of(products, [&](Operation *each) {
           return each && !slice.ops.contains(each) &&
                  !getShape(each->getResult(0)).empty();
         });
}

/// Takes that choice away, if the frames can fuse one product themselves.
static bool chooseFusion(Operation *sum, Slice &slice) {
  if (getElementBytes(sum->getResult(0).getType()) < 4)
    return false;
  for (OpOperand &operand : sum->getOpOperands()) {
    auto product = operand.get().getDefiningOp<arith::MulFOp>();
    if (product && slice.ops.contains(product))
      return slice.fused.try_emplace(sum, operand.getOperandNumber()).second;
  }
  return false;
}

bool align::settleFusions(Slice &slice) {
  bool isSettled = true;
  for (Operation *op : slice.ops)
    isSettled &= !mayFuseEitherWay(op, slice) || chooseFusion(op, slice);
  return isSettled;
}
