//===- EmptyRange.cpp - A negative trip count is not zero -----------------===//

#include "Erratum.h"

namespace errata {

/// Whether `tl.assume(upper > lower)` is there, which FuseNestedLoops looks
/// for.
static bool isAssumedToRun(scf::ForOp loop) {
  Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
  return llvm::any_of(upper.getUsers(), [&](Operation *user) {
    auto compare = dyn_cast<arith::CmpIOp>(user);
    if (!compare ||
        llvm::none_of(user->getUsers(), llvm::IsaPred<tt::AssumeOp>))
      return false;
    arith::CmpIPredicate kind = compare.getPredicate();
    return (kind == arith::CmpIPredicate::sgt && compare.getRhs() == lower) ||
           (kind == arith::CmpIPredicate::slt && compare.getLhs() == lower);
  });
}

static bool mayStartPastItsEnd(scf::ForOp loop, Search &search) {
  APInt lower, upper;
  if (!matchPattern(loop.getLowerBound(), m_ConstantInt(&lower)))
    return !isAssumedToRun(loop);
  if (matchPattern(loop.getUpperBound(), m_ConstantInt(&upper)))
    return upper.slt(lower);
  return !isAssumedToRun(loop) &&
         !(lower.isNonPositive() && search.isNonNegative(loop.getUpperBound()));
}

static void raiseEndToStart(scf::ForOp loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
  loop.setUpperBound(loop.getUnsignedCmp()
                         ? Value(arith::MaxUIOp::create(b, upper, lower))
                         : Value(arith::MaxSIOp::create(b, upper, lower)));
}

static Detector flattenEmptyInner("flatten-empty-inner", [](Search &search) {
  for (auto inner : search.all<scf::ForOp>()) {
    auto outer = inner->getParentOfType<scf::ForOp>();
    if (!outer || !outer->hasAttr("tt.flatten") ||
        !mayStartPastItsEnd(inner, search) || !search.hit(inner))
      continue;
    raiseEndToStart(inner);
  }
});

static bool hasUnitStep(scf::ForOp loop) {
  Value step = loop.getStep();
  // The front end wraps each bound in a cast.
  if (auto cast = step.getDefiningOp<arith::BitcastOp>())
    step = cast.getIn();
  return matchPattern(step, m_One());
}

// The unroller divides `end - start` by the step as an unsigned number.
static Detector unrollEmptyRange("unroll-empty-range", [](Search &search) {
  SmallVector<scf::ForOp> loops;
  for (auto loop : search.all<scf::ForOp>()) {
    auto factor = loop->getAttrOfType<IntegerAttr>("tt.loop_unroll_factor");
    if (factor && factor.getInt() > 1 && !hasUnitStep(loop) &&
        mayStartPastItsEnd(loop, search))
      loops.push_back(loop);
  }
  for (scf::ForOp loop : loops)
    if (search.hit(loop))
      raiseEndToStart(loop);
});

} // namespace errata
