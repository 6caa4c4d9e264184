//===- SmallestScale.cpp - A scale byte of 0 is taken for zero ------------===//
//
// On a card that cannot scale, Triton makes a bf16 of an E8M0 scale by shifting
// it into the exponent. That is right for all bytes but 0, which stands for a
// subnormal. The shift appears only in TTGIR, where nothing tells it from the
// kernel's own. So this runs twice: on TTIR it turns those into products, and
// on TTGIR it corrects the shifts that there are.
//
//===----------------------------------------------------------------------===//

#include "PlainDots.h"

namespace errata {

static constexpr StringLiteral kOwnShiftsAreGone = "errata.scaled_dot";
static constexpr int64_t kBFloatFractionBits = 7;

static SmallVector<arith::ShLIOp> getExponentShifts(Search &search) {
  return llvm::filter_to_vector(
      search.all<arith::ShLIOp>(), [](arith::ShLIOp shift) {
        auto by =
            dyn_cast_or_null<IntegerAttr>(getUniformConstant(shift.getRhs()));
        return elementOf(shift).isInteger(16) && by &&
               by.getInt() == kBFloatFractionBits;
      });
}

static void prepareScaledDots(Search &search) {
  auto dots = search.all<tt::DotScaledOp>();
  // In fp16 such a scale rounds to zero anyway.
  llvm::erase_if(dots, [](tt::DotScaledOp dot) {
    return elementOf(dot.getA()).isF16() || elementOf(dot.getB()).isF16() ||
           (!dot.getAScale() && !dot.getBScale());
  });
  if (dots.empty())
    return;
  search.module->setAttr(kOwnShiftsAreGone,
                         UnitAttr::get(search.module.getContext()));
  for (arith::ShLIOp shift : getExponentShifts(search)) {
    ImplicitLocOpBuilder b(shift.getLoc(), shift);
    Value factor = createInteger(b, shift.getType(), 1 << kBFloatFractionBits);
    replaceOp(shift, arith::MulIOp::create(b, shift.getLhs(), factor));
  }
  // The shift of a constant would be folded away.
  auto isZero = [](Value scale) {
    return scale && matchPattern(scale, m_Zero());
  };
  for (tt::DotScaledOp dot : dots)
    if ((isZero(dot.getAScale()) || isZero(dot.getBScale())) && search.hit(dot))
      expandScaledDot(dot);
}

static Detector smallestScale("smallest-scale", [](Search &search) {
  if (!search.module->removeAttr(kOwnShiftsAreGone))
    return prepareScaledDots(search);
  for (arith::ShLIOp shift : getExponentShifts(search)) {
    if (!search.hit(shift))
      continue;
    ImplicitLocOpBuilder b(shift.getLoc(), shift);
    b.setInsertionPointAfter(shift);
    Value least =
        createInteger(b, shift.getType(), 1 << (kBFloatFractionBits - 1));
    auto corrected = arith::MaxUIOp::create(b, shift, least);
    shift.getResult().replaceAllUsesExcept(corrected, corrected);
  }
});

} // namespace errata
