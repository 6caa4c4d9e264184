//===- PlainTypes.cpp - Ops on types that Triton cannot lower them for ----===//

#include "PlainTypes.h"

namespace errata {

/// Between fp8 and float32 by value, and to or from integers by bits.
static Value convert(ImplicitLocOpBuilder &b, Value value, Type element) {
  Type from = elementOf(value), type = withElement(value.getType(), element);
  if (isa<tt::PointerType>(from))
    return tt::PtrToIntOp::create(b, type, value);
  if (isa<tt::PointerType>(element))
    return tt::IntToPtrOp::create(b, type, value);
  if (from.isInteger() || element.isInteger())
    return tt::BitcastOp::create(b, type, value);
  auto rounding =
      tt::RoundingModeAttr::get(b.getContext(), tt::RoundingMode::RTNE);
  return tt::FpToFpOp::create(b, type, value,
                              isFp8(element) ? rounding : nullptr);
}

/// Gives a type's stand-in, or null if it needs none.
using StandIn = function_ref<Type(Type)>;

static bool retypeOperands(Operation *op, StandIn standIn) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  bool hasChanged = false;
  for (OpOperand &operand : op->getOpOperands())
    if (Type element = standIn(elementOf(operand.get()))) {
      operand.set(convert(b, operand.get(), element));
      hasChanged = true;
    }
  return hasChanged;
}

/// The users still get the type that they had.
static void retypeValues(ValueRange values, StandIn standIn) {
  for (Value value : values) {
    Type old = elementOf(value), element = standIn(old);
    if (!element)
      continue;
    ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
    b.setInsertionPointAfterValue(value);
    value.setType(withElement(value.getType(), element));
    Value restored = convert(b, value, old);
    value.replaceAllUsesExcept(restored, restored.getDefiningOp());
  }
}

/// Rounds to the nearest, and takes one step back if that was away from zero.
static void roundTowardZero(tt::FpToFpOp narrow) {
  narrow.setRounding(tt::RoundingMode::RTNE);
  ImplicitLocOpBuilder b(narrow.getLoc(), narrow->getNextNode());
  auto users = llvm::to_vector(llvm::make_pointer_range(narrow->getUses()));
  Value wide = narrow.getSrc();
  if (!elementOf(wide).isF32())
    wide = arith::ExtFOp::create(b, withElement(wide.getType(), b.getF32Type()),
                                 wide);
  Value got = math::AbsFOp::create(b, convert(b, narrow, b.getF32Type()));
  Value isPast = arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, got,
                                       math::AbsFOp::create(b, wide));
  Value bits = convert(b, narrow, b.getI8Type());
  bits = arith::SubIOp::create(
      b, bits, arith::ExtUIOp::create(b, bits.getType(), isPast));
  Value result = convert(b, bits, elementOf(narrow));
  for (OpOperand *use : users)
    use->set(result);
}

bool usePlainTypes(Operation *op) {
  Builder b(op);
  if (auto narrow = dyn_cast<tt::FpToFpOp>(op)) {
    Type from = elementOf(narrow.getSrc()), to = elementOf(narrow);
    if (narrow.getRounding() != tt::RoundingMode::RTZ || from.isF64())
      return false;
    if (from.isBF16() && isa<Float8E5M2Type>(to)) {
      ImplicitLocOpBuilder before(op->getLoc(), op);
      narrow.getSrcMutable().assign(arith::ExtFOp::create(
          before, withElement(narrow.getType(), b.getF32Type()),
          narrow.getSrc()));
      return true;
    }
    if (!isa<Float8E4M3FNType>(to))
      return false;
    roundTowardZero(narrow);
    return true;
  }
  bool onlyMoves =
      isa<tt::ReduceOp, tt::ScanOp, tt::MapElementwiseOp, tt::GatherOp>(op);
  bool computes = isa<tt::ClampFOp>(op) ||
                  (isa_and_present<arith::ArithDialect, math::MathDialect>(
                       op->getDialect()) &&
                   !isa<arith::SelectOp, arith::BitcastOp>(op));
  if (!onlyMoves && !computes)
    return false;
  auto standIn = [&](Type type) -> Type {
    if (isFp8(type))
      return onlyMoves ? Type(b.getI8Type()) : b.getF32Type();
    return onlyMoves && isa<tt::PointerType>(type) ? b.getI64Type() : Type();
  };
  if (!retypeOperands(op, standIn))
    return false;
  retypeValues(op->getResults(), standIn);
  for (Region &combiner : op->getRegions()) {
    retypeValues(combiner.getArguments(), standIn);
    retypeOperands(combiner.front().getTerminator(), standIn);
  }
  return true;
}

} // namespace errata
