//===- AccessPattern.cpp - How a load or a store moves along a row --------===//

#include "Plan/AccessPattern.h"

#include "Plan/Tiling.h"

namespace graft::cpu {

/// The most neighbouring lanes that may share an element.
constexpr int64_t kMaxRepeat = 16;

AccessPattern::AccessPattern(KernelFacts &facts, Operation *op,
                             ArrayRef<int> dims, const Row &row)
    : op(op), row(row), pointer{op->getOperand(0), llvm::to_vector<4>(dims)},
      address(facts.indices.getIndex(pointer)),
      bytes(getElementBytes(getPointee(op))), facts(facts) {
  unsigned dim = row.dim;
  auto load = dyn_cast<tt::LoadOp>(op);
  mask = {getAccessMask(op), pointer.dims};
  if (facts.options.general || (load && load.getIsVolatile()) ||
      llvm::product_of(getShape(pointer.value)) == 1) {
    if (mask.value)
      otherParts.push_back(mask);
    return;
  }
  if (facts.indices.isLinear(address.expr, address.conditions, dim))
    stride = facts.indices.getStride(address.expr, dim);
  if (row.group == 1) {
    findTracked();
    if (load)
      findRepeat();
    if (!stride)
      tracked.clear();
  }
  if (mask.value)
    splitMask();
}

void AccessPattern::findTracked() {
  address.expr.contains([&](const Atom &atom) {
    std::optional<IndexExpr> period =
        facts.indices.getCountedPeriod(atom, row.dim);
    // The quotient by a group's size is cheap to read from its buffer.
    if (period &&
        (isPowerOfTwo(*period) ||
         (!period->getConstant() && facts.plan.isStored(atom.view.value) &&
          isa<arith::DivSIOp, arith::DivUIOp>(
              atom.view.value.getDefiningOp()))))
      tracked.push_back(atom);
    return false;
  });
}

void AccessPattern::forgetPeriods() {
  tracked.clear();
  if (std::exchange(repeat, 1) == 1)
    return;
  stride.reset();
  if (facts.indices.isLinear(address.expr, address.conditions, row.dim))
    stride = facts.indices.getStride(address.expr, row.dim);
}

void AccessPattern::splitMask() {
  unsigned dim = row.dim;
  Mask parts = facts.indices.getMask(mask);
  otherParts = parts.opaque;
  for (const Bound &bound : parts.bounds) {
    std::optional<int64_t> step;
    bool splitsGroups =
        row.group > 1 && (bound.expr.variesAlong(row.inner) ||
                          llvm::any_of(bound.conditions, [&](const NoWrap &c) {
                            return c.expr.variesAlong(row.inner);
                          }));
    if (!splitsGroups &&
        facts.indices.isLinear(bound.expr, bound.conditions, dim))
      step = facts.indices.getStride(bound.expr, dim).value_or(0).getConstant();
    if (step && llvm::isInt<32>(*step))
      bounds.push_back(bound);
    else
      otherParts.push_back(bound.comparison);
  }
}

void AccessPattern::findRepeat() {
  for (const Atom &atom : tracked) {
    std::optional<Periodic> periodic = facts.indices.getPeriodic(atom);
    std::optional<IndexExpr> factor = address.expr.getCoefficient(atom);
    int64_t period = facts.indices.getCountedPeriod(atom, row.dim)
                         .value_or(0)
                         .getConstant()
                         .value_or(0);
    if (!periodic || periodic->isRemainder || period < 2 ||
        period > kMaxRepeat || !factor || factor->variesAlong(row.dim) ||
        (address.expr - *factor * atom).variesAlong(row.dim))
      continue;
    if (llvm::all_of(address.conditions, [&](const NoWrap &condition) {
          return condition.expr.getStride(row.dim) ||
                 facts.indices.isBounded(condition.expr, {});
        })) {
      repeat = period;
      stride = factor;
    }
  }
}

int64_t AccessPattern::getMaxWidth() const {
  int64_t oneVector = facts.machine.vectorBytes / 4;
  if (auto load = dyn_cast<tt::LoadOp>(op); load && load.getIsVolatile())
    return 1;
  if (repeat > 1)
    return stride == IndexExpr(bytes) ? kMaxWidth : oneVector * repeat;
  int64_t width = isContiguous() || isUniformLoad() ? kMaxWidth : oneVector;
  // A vector that straddles the end of a period is slow.
  if (isLinear())
    for (auto period : facts.indices.getPeriods(address.expr, row.dim))
      width = std::min(width, period && isPowerOfTwo(*period) ? *period
                                                              : 2 * oneVector);
  return width;
}

bool AccessPattern::hasOnlyStrides(unsigned rank) const {
  auto hasElements = [](const IndexExpr &expr) {
    return expr.contains([](const Atom &atom) {
      return atom.kind == Atom::Kind::Element && isVarying(atom);
    });
  };
  return !hasElements(address.expr) &&
         llvm::none_of(address.conditions,
                       [&](const NoWrap &c) { return hasElements(c.expr); }) &&
         facts.indices.isLinearEverywhere(address.expr, address.conditions,
                                          rank);
}

bool AccessPattern::hasPeriods() const {
  return !facts.indices.getPeriods(address.expr, row.dim).empty();
}

bool AccessPattern::hasExtent() const {
  return (isLinear() && repeat == 1) ||
         (!facts.options.general &&
          facts.indices.isBounded(address.expr, address.conditions));
}

} // namespace graft::cpu
