//===- NegativeStep.cpp - scf.for only counts up --------------------------===//

#include "Erratum.h"

namespace errata {

/// Makes `loop` count over the negated range when its step is negative. It
/// multiplies by the sign, through which Triton still sees alignment.
static void mirrorIfDescending(scf::ForOp loop) {
  using arith::CmpIPredicate;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
  Type type = lower.getType();
  int64_t least = llvm::minIntN(type.getIntOrFloatBitWidth());
  auto number = [&](int64_t value) { return createInteger(b, type, value); };
  Value descends =
      arith::CmpIOp::create(b, CmpIPredicate::slt, loop.getStep(), number(0));
  Value minusOne = number(-1);
  Value sign = arith::SelectOp::create(b, descends, minusOne, number(1));

  // The least integer has no negation, as either bound.
  Value end = arith::MulIOp::create(
      b, arith::MaxSIOp::create(b, upper, number(least + 1)), minusOne);
  Value runs = arith::CmpIOp::create(b, CmpIPredicate::sgt, lower, upper);
  Value start = arith::MulIOp::create(b, lower, sign);
  // An empty range ends where it starts, so that its length cannot overflow.
  end = arith::SelectOp::create(b, runs, end, start);
  loop.setUpperBound(arith::SelectOp::create(b, descends, end, upper));
  loop.setLowerBound(start);
  loop.setStep(arith::MulIOp::create(b, loop.getStep(), sign));

  b.setInsertionPointToStart(loop.getBody());
  auto counter = arith::MulIOp::create(b, loop.getInductionVar(), sign);
  loop.getInductionVar().replaceAllUsesExcept(counter, counter);
}

static Detector negativeStep("negative-step", [](Search &search) {
  auto mayDescend = [&](scf::ForOp loop) {
    return !loop.getUnsignedCmp() && !search.isNonNegative(loop.getStep());
  };
  for (auto loop : llvm::filter_to_vector(search.all<scf::ForOp>(), mayDescend))
    if (search.hit(loop))
      mirrorIfDescending(loop);
});

} // namespace errata
