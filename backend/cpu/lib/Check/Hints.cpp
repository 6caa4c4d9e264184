//===- Hints.cpp - The lanes in which a hint is false ---------------------===//

#include "Check/Hints.h"

#include "graft/Analysis/IndexAnalysis.h"

#include <numeric>

namespace graft::cpu {

namespace {
/// Looks at the neighbours of each lane of a hinted value.
class Lanes {
public:
  Lanes(ShadowBuilder &b, Value hinted) : b(b), value(hinted) {
    if (!isa<tt::PointerType>(getElementTypeOrSelf(hinted)))
      return;
    step = getElementBytes(tt::getPointeeType(hinted.getType()));
    value = tt::PtrToIntOp::create(
        b, withElement(hinted.getType(), b.getI64Type()), hinted);
  }

  /// The first of the `size` lanes along `dim` that each lane is among.
  Value getFirstOfGroup(unsigned dim, int64_t size) {
    return take(dim, arith::SubIOp::create(b, getPositions(dim),
                                           getPlaceInGroup(dim, size)));
  }
  Value getPlaceInGroup(unsigned dim, int64_t size) {
    Value positions = getPositions(dim);
    return arith::RemUIOp::create(b, positions, b.constant(positions, size));
  }
  /// Whether each lane is the one before it plus one element.
  Value continuesRun(unsigned dim) {
    Value positions = getPositions(dim);
    Value one = b.constant(positions, 1);
    Value before =
        take(dim, arith::SubIOp::create(b, b.join(positions, one), one));
    return b.isEqual(value, advance(before, one));
  }
  Value advance(Value from, Value elements) {
    unsigned bits = getElementTypeOrSelf(from).getIntOrFloatBitWidth();
    if (bits > 32)
      elements = arith::ExtUIOp::create(b, from.getType(), elements);
    if (bits < 32)
      elements = arith::TruncIOp::create(b, from.getType(), elements);
    return arith::AddIOp::create(
        b, from, arith::MulIOp::create(b, elements, b.constant(from, step)));
  }
  Value isNoMultiple(Value x, int64_t divisor) {
    unsigned bits = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
    if (llvm::isIntN(bits, divisor))
      x = arith::RemSIOp::create(b, x, b.constant(x, divisor));
    return b.negate(b.isZero(x));
  }

  ShadowBuilder &b;
  Value value;
  /// The difference between consecutive values.
  int64_t step = 1;

private:
  Value getPositions(unsigned dim) {
    SmallVector<int64_t> thin(getShape(value).size(), 1);
    int64_t extent = thin[dim] = getShape(value)[dim];
    Value range = tt::MakeRangeOp::create(
        b, RankedTensorType::get(extent, b.getI32Type()), 0, extent);
    return b.spread(b.createOrFold<tt::ReshapeOp>(thin, range), value);
  }
  Value take(unsigned dim, Value positions) {
    return tt::GatherOp::create(b, value, positions, static_cast<int>(dim));
  }
};
} // namespace

/// Each dimension along which `function` claims groups, with their size.
static SmallVector<std::pair<unsigned, int64_t>>
getGroups(Value value, DictionaryAttr hints, StringRef function) {
  SmallVector<std::pair<unsigned, int64_t>> groups;
  if (auto sizes = hints.getAs<DenseI32ArrayAttr>(function))
    for (auto [dim, size, extent] :
         llvm::zip(llvm::seq(~0U), sizes.asArrayRef(), getShape(value)))
      if (std::min<int64_t>(size, extent) > 1)
        groups.emplace_back(dim, std::min<int64_t>(size, extent));
  return groups;
}

Value findFalseLanes(ShadowBuilder &b, Value value, DictionaryAttr hints,
                     StringRef function) {
  Lanes lanes(b, value);
  Value isFalse =
      createInteger(b, withElement(value.getType(), b.getI1Type()), 0);
  if (function != "multiple_of") {
    for (auto [dim, size] : getGroups(value, hints, function)) {
      Value claimed = lanes.getFirstOfGroup(dim, size);
      if (function == "max_contiguous")
        claimed = lanes.advance(claimed, lanes.getPlaceInGroup(dim, size));
      isFalse = b.either(isFalse, b.negate(b.isEqual(lanes.value, claimed)));
    }
    return isFalse;
  }
  // Triton takes this hint to be about the first lane of each consecutive run.
  int64_t divisor = 1;
  for (int64_t claimed : hints.getAs<DenseI32ArrayAttr>(function).asArrayRef())
    divisor = std::max(divisor, claimed);
  if (divisor == 1)
    return isFalse;
  isFalse = lanes.isNoMultiple(lanes.value, divisor);
  for (auto [dim, extent] : llvm::enumerate(getShape(value)))
    if (extent > 1)
      isFalse = b.both(isFalse, b.negate(lanes.continuesRun(dim)));
  for (auto [dim, size] : getGroups(value, hints, "max_contiguous"))
    isFalse = b.either(
        isFalse, lanes.isNoMultiple(lanes.getFirstOfGroup(dim, size),
                                    std::gcd(divisor, size * lanes.step)));
  return isFalse;
}

} // namespace graft::cpu
