//===- Fp64Conversion.cpp - Conversions that have no lowering -------------===//

#include "Erratum.h"

namespace errata {

/// Narrows f64 to f32 toward zero. With `toOdd`, an inexact result gets its low
/// bit set, so that rounding it again gives what rounding once would.
static Value createNarrowing(ImplicitLocOpBuilder &b, Value wide, bool toOdd) {
  using arith::CmpFPredicate;
  Type narrow = withElement(wide.getType(), b.getF32Type());
  Type integer = withElement(wide.getType(), b.getI32Type());
  Value nearest = arith::TruncFOp::create(b, narrow, wide);
  Value got = math::AbsFOp::create(
      b, arith::ExtFOp::create(b, wide.getType(), nearest).getResult());
  Value wanted = math::AbsFOp::create(b, wide);
  auto oneIf = [&](CmpFPredicate predicate) -> Value {
    return arith::ExtUIOp::create(
        b, integer, arith::CmpFOp::create(b, predicate, got, wanted));
  };
  Value bits = tt::BitcastOp::create(b, integer, nearest);
  bits = arith::SubIOp::create(b, bits, oneIf(CmpFPredicate::OGT));
  if (toOdd)
    bits = arith::OrIOp::create(b, bits, oneIf(CmpFPredicate::ONE));
  return tt::BitcastOp::create(b, narrow, bits);
}

static Detector fp64Conversion("fp64-conversion", [](Search &search) {
  for (auto convert : search.all<tt::FpToFpOp>()) {
    Value source = convert.getSrc();
    Type from = elementOf(source), to = elementOf(convert);
    ImplicitLocOpBuilder b(convert.getLoc(), convert);
    if (from.isF64() && isa<Float8E4M3FNType>(to) &&
        convert.getRounding() == tt::RoundingMode::RTZ) {
      search.refuse(convert, "Triton cannot round toward zero to float8e4nv");
    } else if (from.isF64() && search.hit(convert)) {
      Value narrow = createNarrowing(b, source, /*toOdd=*/!to.isF32());
      if (to.isF32())
        replaceOp(convert, narrow);
      else
        convert.getSrcMutable().assign(narrow);
    } else if (isFp8(from) && isFp8(to) && search.hit(convert)) {
      convert.getSrcMutable().assign(tt::FpToFpOp::create(
          b, withElement(source.getType(), b.getF16Type()), source, nullptr));
      convert.setRounding(tt::RoundingMode::RTNE);
    } else if (to.isF64() && search.hit(convert)) {
      Value single = tt::FpToFpOp::create(
          b, withElement(source.getType(), b.getF32Type()), source, nullptr);
      replaceOp(convert, arith::ExtFOp::create(b, convert.getType(), single));
    }
  }
});

} // namespace errata
