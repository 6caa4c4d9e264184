//===- Losses.cpp - Warns where an offset is cut to 32 bits ---------------===//
//
// Nearly any index could overflow in theory. These warnings are kept for values
// that count a large tensor's elements, since those do.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

static bool isOne(Value value) {
  if (isExtension(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto constant = dyn_cast_if_present<IntegerAttr>(getUniformConstant(value));
  return constant && constant.getValue().isOne();
}

/// The values that are added, unscaled, to an address in a large tensor.
static SetVector<Value> getFullOffsets(ModuleOp module, const Flow &flow) {
  SetVector<Value> offsets;
  module.walk([&](AddPtrOp add) {
    if (mayPointFar(add.getPtr()))
      offsets.insert(add.getOffset());
  });
  for (size_t next = 0; next < offsets.size(); ++next) {
    Operation *op = offsets[next].getDefiningOp();
    bool scales =
        isa_and_present<MulIOp>(op) && llvm::none_of(op->getOperands(), isOne);
    if (!scales && !isa_and_present<ShLIOp, AndIOp>(op) && !readsHighBits(op))
      for (OpOperand *source : flow.getSources(offsets[next]))
        offsets.insert(source->get());
  }
  return offsets;
}

/// Warns of the users of a wide offset that can tell that they get its low
/// half.
static void reportLowHalves(Value offset, const Plan &plan, const Flow &flow) {
  SetVector<Value> halves(llvm::from_range, ValueRange(offset));
  for (size_t next = 0; next < halves.size(); ++next) {
    if (plan.fitting.contains(halves[next]))
      continue;
    for (OpOperand &use : halves[next].getUses()) {
      Operation *op = use.getOwner();
      if (plan.takesWide(use, flow))
        continue;
      // Random numbers begin with a cast of the offset to an unsigned type.
      if (isa<arith::BitcastOp, triton::BitcastOp>(op))
        continue;
      if (isRearrangement(op) || isa<AddIOp, SubIOp>(op))
        halves.insert_range(flow.getTargets(use));
      else if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, SIToFPOp, UIToFPOp,
                   ExtSIOp, ExtUIOp>(op))
        op->emitWarning("this reaches no address, so it gets an offset that "
                        "has wrapped at 32 bits; for the whole, cast a factor "
                        "to tl.int64");
    }
  }
}

static void reportDescriptor(MakeTensorDescOp make, const Natures &natures) {
  Value size = make.getShape().back();
  if (mayPointFar(make.getBase()) &&
      (size.getDefiningOp<TruncIOp>() ||
       (make.getShape().size() == 1 && natures.get(size).hasProduct)))
    make.emitWarning("a descriptor's sizes and indices have 32 bits, so each "
                     "dimension must be shorter than 2**31");
}

void reportLosses(const Plan &plan, ModuleOp module, const Flow &flow,
                  const RangeAnalysis &ranges) {
  Natures natures(flow, ranges);
  auto isScaled = [&](Value value) { return natures.get(value).hasProduct; };
  for (Value offset : getFullOffsets(module, flow)) {
    Operation *op = offset.getDefiningOp();
    if (plan.wide.contains(offset) && isScaled(offset)) {
      reportLowHalves(offset, plan, flow);
    } else if (!op || !hasWidth(offset, 32) ||
               !flow.getSources(offset).empty()) {
      continue;
    } else if (isa<TruncIOp>(op)) {
      if (!fitsSigned(*ranges.getRange(op->getOperand(0))))
        op->emitWarning("this cast cuts an offset into a large tensor to 32 "
                        "bits, and is kept");
    } else if (!getPointerAndMask(op).first &&
               llvm::any_of(op->getOperands(), isScaled)) {
      op->emitWarning("an offset into a large tensor passes through '")
          << op->getName().stripDialect() << "', which stays at 32 bits";
    }
  }
  module.walk([&](MakeTensorDescOp make) { reportDescriptor(make, natures); });
}

} // namespace graft::widen
