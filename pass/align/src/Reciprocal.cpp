//===- Reciprocal.cpp - Works out a divisor's multiplier in the kernel ----===//

#include "Reciprocal.h"
#include "Frame.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

using Predicate = arith::CmpIPredicate;

/// `floor(2^bits / divisor)`, modulo 2^32, for a quotient of at most 2^32.
/// Each estimate is a little low, by more than a GPU's division errs. The first
/// leaves at most 2^14 to be added, and the second at most 1.
static Value dividePower(Arithmetic &b, Value bits, Value divisor) {
  auto toFloat = [&](Value x) -> Value {
    return arith::UIToFPOp::create(b, b.getF32Type(), x);
  };
  Value low = arith::ConstantOp::create(b, b.getF32FloatAttr(1 - 0x1p-20F));
  Value inverse = b.make<arith::DivFOp>(low, toFloat(divisor));
  Value wide = resize(b, divisor, 64, false);
  Value rest =
      b.make<arith::ShLIOp>(b.like(wide, 1), resize(b, bits, 64, false));
  Value quotient = b.like(divisor, 0);
  for (int round = 0; round < 2; ++round) {
    Value part = arith::FPToUIOp::create(
        b, b.getI32Type(), b.make<arith::MulFOp>(toFloat(rest), inverse));
    quotient = b.make<arith::AddIOp>(quotient, part);
    rest = b.make<arith::SubIOp>(
        rest, b.make<arith::MulIOp>(resize(b, part, 64, false), wide));
  }
  return b.make<arith::AddIOp>(
      quotient, resize(b, b.test(Predicate::uge, rest, wide), 32, false));
}

Reciprocal align::createReciprocal(Value divisor, int64_t factor,
                                   bool isSigned) {
  Arithmetic b(divisor.getLoc(), divisor.getContext());
  b.setInsertionPointAfterValue(divisor);
  Value isNegative = b.test(isSigned ? Predicate::slt : Predicate::ult, divisor,
                            b.like(divisor, 0));
  Value size = b.make<arith::DivUIOp>(
      b.select(isNegative, b.make<arith::SubIOp>(b.like(divisor, 0), divisor),
               divisor),
      factor);
  Value isHuge = b.test(Predicate::ugt, resize(b, size, 64, false),
                        createInteger(b, b.getI64Type(), int64_t{1} << 31));
  size = resize(b, size, 32, false);
  Value zero = b.like(size, 0);
  Value safe = b.make<arith::MaxUIOp>(b.select(isHuge, zero, size), int64_t{1});

  // The logarithm is a float's exponent. With its second bit cleared, a number
  // cannot round up to the next power of two.
  Value below =
      b.make<arith::OrIOp>(b.make<arith::SubIOp>(safe, int64_t{1}), int64_t{1});
  Value sparse = b.make<arith::AndIOp>(
      below, b.make<arith::XOrIOp>(b.make<arith::ShRUIOp>(below, int64_t{1}),
                                   int64_t{-1}));
  Value encoded = tt::BitcastOp::create(
      b, b.getI32Type(), arith::UIToFPOp::create(b, b.getF32Type(), sparse));
  Value shift = b.make<arith::SubIOp>(
      b.make<arith::ShRUIOp>(encoded, int64_t{23}), int64_t{127});
  Value multiplier = b.make<arith::AddIOp>(
      dividePower(b, b.make<arith::AddIOp>(shift, int64_t{32}), safe),
      int64_t{1});
  Value sign = b.select(isNegative, b.like(size, -1), b.like(size, 1));
  return {multiplier, shift, b.select(isHuge, zero, size),
          b.select(isHuge, zero, sign)};
}
