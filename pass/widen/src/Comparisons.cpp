//===- Comparisons.cpp - Compares the lanes of wide positions in 32 bits --===//
//
// A causal mask compares every element of a tile, on every trip. Only scalars
// make its sides wide, so they can be subtracted once: `a + i < b + j` is
// `clamp(a - b) + i < j`.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

static constexpr int64_t kClamp = 1 << 30;
static constexpr unsigned kMostOps = 32;

/// Whether `mask` only chooses among data. Triton and `split` must still see
/// through the mask of an access, which is anyway made once for each vector.
static bool masksOnlyData(Value mask) {
  return llvm::all_of(mask.getUsers(), [](Operation *user) {
    if (isa<SelectOp>(user))
      return isa<FloatType>(getElementTypeOrSelf(user->getResult(0)));
    return isa<AndIOp, OrIOp, BroadcastOp, ExpandDimsOp>(user) &&
           masksOnlyData(user->getResult(0));
  });
}

namespace {
/// Bounds on the magnitudes of all the terms of a comparison.
struct Totals {
  uint64_t scalars = 0, lanes = 0;
  unsigned ops = 0;
};

struct Parts {
  Value scalar, lanes;
};
} // namespace

/// Whether `block` is a sum of scalars and 32-bit lanes.
static bool isSeparable(Value block, const RangeAnalysis &ranges,
                        Totals &totals) {
  Operation *op = block.getDefiningOp();
  if (isa_and_present<SplatOp>(op) || getUniformConstant(block) ||
      isExtension(op)) {
    Interval range = *ranges.getRange(block);
    uint64_t &total = isExtension(op) ? totals.lanes : totals.scalars;
    total =
        llvm::SaturatingAdd(total, std::max(llvm::AbsoluteValue(range.min),
                                            llvm::AbsoluteValue(range.max)));
    return true;
  }
  return isa_and_present<AddIOp, SubIOp, BroadcastOp, ExpandDimsOp>(op) &&
         ++totals.ops <= kMostOps &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isSeparable(operand, ranges, totals);
         });
}

static Parts separate(ImplicitLocOpBuilder &b, Value block) {
  Type narrow = withElement(block.getType(), b.getI32Type());
  Operation *op = block.getDefiningOp();
  if (isExtension(op))
    return {createInteger(b, b.getI64Type(), 0), op->getOperand(0)};
  if (auto constant = cast_if_present<TypedAttr>(getUniformConstant(block)))
    return {createConstant(b, b.getI64Type(), constant),
            createInteger(b, narrow, 0)};
  if (isa<SplatOp>(op))
    return {op->getOperand(0), createInteger(b, narrow, 0)};

  IRMapping lanes;
  SmallVector<Value> scalars;
  for (Value operand : op->getOperands()) {
    Parts parts = separate(b, operand);
    lanes.map(operand, parts.lanes);
    scalars.push_back(parts.scalar);
  }
  Operation *copy = b.clone(*op, lanes);
  copy->getResult(0).setType(narrow);
  // A hint is about the whole sum.
  copy->setDiscardableAttrs(b.getDictionaryAttr({}));
  if (isa<AddIOp>(op))
    scalars[0] = AddIOp::create(b, scalars[0], scalars[1]);
  else if (isa<SubIOp>(op))
    scalars[0] = SubIOp::create(b, scalars[0], scalars[1]);
  return {scalars[0], copy->getResult(0)};
}

static void narrow(CmpIOp compare) {
  ImplicitLocOpBuilder b(compare.getLoc(), compare);
  Parts left = separate(b, compare.getLhs());
  Parts right = separate(b, compare.getRhs());
  Value gap = SubIOp::create(b, left.scalar, right.scalar);
  gap = MinSIOp::create(b, gap, createInteger(b, gap.getType(), kClamp));
  gap = MaxSIOp::create(b, gap, createInteger(b, gap.getType(), -kClamp));
  gap = TruncIOp::create(b, b.getI32Type(), gap);
  compare.getLhsMutable().assign(AddIOp::create(
      b, left.lanes, SplatOp::create(b, left.lanes.getType(), gap)));
  compare.getRhsMutable().assign(right.lanes);
}

void narrowComparisons(ModuleOp module) {
  RangeAnalysis ranges(module);
  SmallVector<CmpIOp> comparisons;
  module.walk([&](CmpIOp compare) {
    Totals totals;
    if (hasWidth(compare.getLhs(), 64) && !isUnsignedOp(compare) &&
        !getShape(compare).empty() && masksOnlyData(compare) &&
        isSeparable(compare.getLhs(), ranges, totals) &&
        isSeparable(compare.getRhs(), ranges, totals) &&
        // No sum overflows, and the lanes never outweigh the clamp.
        totals.lanes < kClamp && totals.scalars < INT64_MAX - kClamp)
      comparisons.push_back(compare);
  });
  llvm::for_each(comparisons, narrow);
}

} // namespace graft::widen
