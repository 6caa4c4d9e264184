//===- PlainDots.cpp - Writes a dot with simpler ops ----------------------===//

#include "PlainDots.h"

#include "graft/Transforms/ScaledOperands.h"

#include <cmath>

namespace errata {

/// Uses only integer ops on 8-bit floats, since not every card converts them.
static Value decodeToSingle(ImplicitLocOpBuilder &b, Value block, Type format) {
  Type singles = withElement(block.getType(), b.getF32Type());
  Type words = withElement(block.getType(), b.getI32Type());
  if (auto own = dyn_cast<FloatType>(elementOf(block))) {
    if (own.isF32())
      return block;
    if (own.getWidth() == 16)
      return arith::ExtFOp::create(b, singles, block);
    if (!isa<Float8E4M3FNType, Float8E5M2Type>(own))
      return tt::FpToFpOp::create(b, singles, block, nullptr);
    format = own;
    block = tt::BitcastOp::create(b, withElement(words, b.getI8Type()), block);
  }
  auto word = [&](int64_t value) { return createInteger(b, words, value); };
  Value bits = arith::ExtUIOp::create(b, words, block);
  auto unless = [&](Value magnitude, int64_t pattern, int64_t special,
                    Value usual) -> Value {
    Value matches = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                          magnitude, word(pattern));
    return arith::SelectOp::create(b, matches, word(special), usual);
  };
  constexpr int64_t kNan = 0x7fc00000, kHalfTheLeastNormal = 0x400000;
  if (isa<Float8E8M0FNUType>(format)) {
    Value power = arith::ShLIOp::create(b, bits, word(23));
    power = unless(bits, 0, kHalfTheLeastNormal, power);
    return tt::BitcastOp::create(b, singles, unless(bits, 0xff, kNan, power));
  }
  if (isa<Float8E5M2Type>(format)) {
    Value half =
        arith::TruncIOp::create(b, withElement(words, b.getI16Type()),
                                arith::ShLIOp::create(b, bits, word(8)));
    half = tt::BitcastOp::create(b, withElement(words, b.getF16Type()), half);
    return arith::ExtFOp::create(b, singles, half);
  }
  // With its fields in f32's places, a number is short by a power of two.
  bool isNibble = isa<Float4E2M1FNType>(format);
  int signBit = isNibble ? 3 : 7, fraction = isNibble ? 1 : 3;
  int bias = isNibble ? 1 : 7;
  Value magnitude = arith::AndIOp::create(b, bits, word((1 << signBit) - 1));
  Value placed = arith::ShLIOp::create(b, magnitude, word(23 - fraction));
  if (!isNibble)
    placed = unless(magnitude, 0x7f, kNan, placed);
  Value sign = arith::ShRUIOp::create(b, bits, word(signBit));
  placed =
      arith::OrIOp::create(b, placed, arith::ShLIOp::create(b, sign, word(31)));
  Value factor = graft::createConstant(
      b, singles, b.getF32FloatAttr(std::ldexp(1.0F, 127 - bias)));
  return arith::MulFOp::create(b, tt::BitcastOp::create(b, singles, placed),
                               factor);
}

bool expandScaledDot(tt::DotScaledOp dot) {
  ImplicitLocOpBuilder b(dot.getLoc(), dot);
  auto [lhs, rhs] = graft::ScaledOperands(b, decodeToSingle).get(dot);
  if (!lhs)
    return false;
  bool hasHalves =
      elementOf(dot.getA()).isF16() || elementOf(dot.getB()).isF16();
  Type narrow = hasHalves ? b.getF16Type() : b.getBF16Type();
  for (Value *operand : {&lhs, &rhs})
    *operand = arith::TruncFOp::create(
        b, withElement(operand->getType(), narrow), *operand);
  replaceOp(dot, tt::DotOp::create(b, dot.getType(), lhs, rhs, dot.getC()));
  return true;
}

bool avoidTensorCores(tt::DotOp dot) {
  Type element = elementOf(dot.getA());
  if (element.isF64() || element.isInteger(32) ||
      (element.isF32() && dot.getInputPrecision() == tt::InputPrecision::IEEE))
    return false;
  ImplicitLocOpBuilder b(dot.getLoc(), dot);
  if (element.isInteger()) {
    for (OpOperand *factor : {&dot.getAMutable(), &dot.getBMutable()})
      factor->set(arith::ExtSIOp::create(
          b, withElement(factor->get().getType(), b.getI32Type()),
          factor->get()));
    dot.setInputPrecision(tt::InputPrecision::IEEE);
    return true;
  }
  SmallVector<Value> singles;
  for (Value operand : dot->getOperands())
    singles.push_back(decodeToSingle(b, operand, nullptr));
  Value result = tt::DotOp::create(b, singles[2].getType(), singles[0],
                                   singles[1], singles[2]);
  if (result.getType() != dot.getType())
    result = arith::TruncFOp::create(b, dot.getType(), result);
  replaceOp(dot, result);
  return true;
}

} // namespace errata
