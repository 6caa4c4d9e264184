//===- Fp8Rounding.cpp - Conversions to fp8 that miss the nearest ---------===//
//
// Before Hopper, Triton cuts a float32 to float16 on its way to fp8, and so
// takes what is just past a tie for one. Its own code for float8e5 rounds ties
// away from zero, and lets a NaN carry into the sign.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

namespace errata {

namespace {
/// Works on the bits of floats.
struct Bits {
  ImplicitLocOpBuilder &b;
  Value of;

  Bits(ImplicitLocOpBuilder &b, Value number) : b(b) {
    Type integer = b.getIntegerType(elementOf(number).getIntOrFloatBitWidth());
    of = tt::BitcastOp::create(b, withElement(number.getType(), integer),
                               number);
  }

  Value constant(int64_t value) const {
    return createInteger(b, of.getType(), value);
  }
  template <typename Op>
  Value apply(Value bits, int64_t value) const {
    return Op::create(b, bits, constant(value));
  }
};
} // namespace

/// Keeps five bits of a float32's fraction, and sets the last if more were set.
/// Cutting that to float16 and rounding it to fp8 is like rounding once.
static Value roundToOdd(ImplicitLocOpBuilder &b, Value single) {
  constexpr int64_t kDropped = (1 << 18) - 1;
  Bits bits(b, single);
  Value carry = bits.apply<arith::AddIOp>(
      bits.apply<arith::AndIOp>(bits.of, kDropped), kDropped);
  Value odd = bits.apply<arith::AndIOp>(arith::OrIOp::create(b, bits.of, carry),
                                        ~kDropped);
  return tt::BitcastOp::create(b, single.getType(), odd);
}

/// A float8e5 is the upper byte of a float16. This saturates, as Hopper does.
static Value roundToUpperByte(ImplicitLocOpBuilder &b, Value half, Type type) {
  constexpr int64_t kLargest = 0x7b00, kInfinity = 0x7c00, kMagnitude = 0x7fff;
  Bits bits(b, half);
  Value size = bits.apply<arith::AndIOp>(bits.of, kMagnitude);
  Value isNaN = arith::CmpIOp::create(b, arith::CmpIPredicate::ugt, size,
                                      bits.constant(kInfinity));
  size = bits.apply<arith::MinUIOp>(size, kLargest);
  Value odd = bits.apply<arith::AndIOp>(bits.apply<arith::ShRUIOp>(size, 8), 1);
  size = arith::AddIOp::create(b, bits.apply<arith::AddIOp>(size, 0x7f), odd);
  size = arith::SelectOp::create(b, isNaN, bits.constant(kMagnitude), size);
  Value whole = arith::OrIOp::create(
      b, size, bits.apply<arith::AndIOp>(bits.of, ~kMagnitude));
  Value byte = arith::TruncIOp::create(b, withElement(type, b.getI8Type()),
                                       bits.apply<arith::ShRUIOp>(whole, 8));
  return tt::BitcastOp::create(b, type, byte);
}

static Detector fp8Rounding("fp8-rounding", [](Search &search) {
  for (auto convert : search.all<tt::FpToFpOp>()) {
    Value source = convert.getSrc();
    bool isByHand = isa<Float8E5M2Type>(elementOf(convert));
    Type from = elementOf(source);
    if (convert.getRounding() != tt::RoundingMode::RTNE ||
        !isFp8(elementOf(convert)) ||
        !(from.isF32() || (isByHand && (from.isF16() || from.isBF16()))) ||
        !search.hit(convert))
      continue;
    ImplicitLocOpBuilder b(convert.getLoc(), convert);
    auto typeOf = [&](Type each) {
      return withElement(source.getType(), each);
    };
    if (from.isBF16())
      source = arith::ExtFOp::create(b, typeOf(b.getF32Type()), source);
    if (!from.isF16())
      source = roundToOdd(b, source);
    if (!isByHand) {
      convert.getSrcMutable().assign(source);
      continue;
    }
    if (!from.isF16())
      source = arith::TruncFOp::create(b, typeOf(b.getF16Type()), source);
    replaceOp(convert, roundToUpperByte(b, source, convert.getType()));
  }
});

} // namespace errata
