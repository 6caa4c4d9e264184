//===- Divide.cpp - Divides a block by a scalar with a multiplication -----===//
//
// For a 32-bit dividend this is Granlund and Montgomery's signed division
// ("Division by invariant integers using multiplication", 1994), with the
// multiplier worked out in the kernel, once for each divisor. It has no branch
// and is exact for all operands. A 64-bit dividend takes that way too, in the
// blocks in which a test shows that it has 32 bits.
//
// Triton's AxisInfo must keep what it knew of the results, or accesses would
// turn narrow. So only ops that it has rules for are used, and a divisor's
// known factor is divided by first, as a constant.
//
//===----------------------------------------------------------------------===//

#include "Frame.h"
#include "Reciprocal.h"
#include "Widths.h"

#include "graft/Analysis/Ranges.h"
#include "graft/Dialect/TTG/Ops.h"
#include "graft/Transforms/Guards.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// For fewer in a thread, working out the multiplier costs more than it saves.
static constexpr int64_t kLeastDivisions = 4;
/// The neighbours that one thread has, as a rule.
static constexpr int64_t kNeighbours = 8;

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

static bool isRemainder(Operation *op) {
  return isa<arith::RemSIOp, arith::RemUIOp>(op);
}

static bool isSigned(Operation *op) {
  return isa<arith::DivSIOp, arith::RemSIOp>(op);
}

namespace {
/// A block of integers as `sign * small`, where `small` has 32 bits.
struct Narrow {
  Value small;
  /// A scalar `i32` that is -1, 0 or 1. Null stands for 1.
  Value sign;
  /// The scalar flag under which this holds. Null if it always does.
  Value guard = nullptr;
};

class Divider {
public:
  Divider(ModuleOp module, const Policy &policy, bool onlyLooks);

  void replaceAll();

  SmallVector<Operation *> divisions;

private:
  bool fits(Value dividend);
  bool test(Operation *op);
  bool pays(Operation *op, Value divisor);
  bool isCandidate(Operation *op);
  Narrow narrow(Arithmetic &b, Value dividend);
  Reciprocal getReciprocal(Value divisor, int64_t factor, bool isSigned);
  Value replace(Operation *op);

  const Policy &policy;
  ModuleOp module;
  bool onlyLooks;
  AxisModel axes;
  PeriodicAnalysis indices;
  std::optional<RangeAnalysis> ranges;
  /// What asynchronous copies depend on. Their width is settled, and they would
  /// not compile if Triton came to know less.
  DenseSet<Value> copied;
  DenseMap<Operation *, Value> guards;
  /// The results of `divisions`, and then how each was computed.
  DenseMap<Value, Narrow> results;
  DenseMap<std::pair<Value, unsigned>, Reciprocal> reciprocals;
};
} // namespace

bool Divider::fits(Value dividend) {
  while (std::optional<View> source = getViewSource(dividend))
    dividend = source->value;
  if (getWidth(dividend) <= 32 || results.contains(dividend))
    return true;
  std::optional<Interval> range = ranges->getRange(dividend);
  return range && llvm::isInt<32>(range->min) && llvm::isInt<32>(range->max);
}

/// Whether all the lanes can be tested for 32 bits: before the loop that `op`
/// is in, or else with a few scalar ops. `guards` gets the test.
bool Divider::test(Operation *op) {
  Value dividend = op->getOperand(0);
  Index index = indices.getIndex(dividend);
  index.conditions.push_back({index.expr, 32, true});
  if (!indices.isBounded(index.expr, index.conditions))
    return false;
  bool isCheap = llvm::none_of(index.conditions, [](const NoWrap &each) {
    return each.expr.contains([](const Atom &atom) {
      return atom.kind == Atom::Kind::Element || atom.kind == Atom::Kind::Trip;
    });
  });
  Operation *loop = op->getParentOfType<scf::ForOp>();
  if (onlyLooks)
    return loop || isCheap;
  Value &guard = guards[op];
  if (loop)
    guard = emitGuard(loop, indices, index.conditions, getShape(dividend));
  if (!guard && isCheap)
    guard = emitGuard(op, indices, index.conditions, getShape(dividend));
  return bool(guard);
}

bool Divider::pays(Operation *op, Value divisor) {
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  if (loop && loop.isDefinedOutsideOfLoop(divisor))
    return true;
  // Triton divides once for neighbours whose quotients it knows to be equal.
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  int64_t count = ShapedType::getNumElements(shape) / policy.threads;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    AxisBelief dividend = axes.get(op->getOperand(0), static_cast<int>(dim));
    if (extent > 1 && dividend.maybeRepeated)
      count /= kNeighbours;
    else if (extent > 1 && dividend.maybeConsecutive)
      count /= std::min(axes.getDivisor(divisor), kNeighbours);
  }
  return count >= kLeastDivisions;
}

bool Divider::isCandidate(Operation *op) {
  if (!isa<arith::DivSIOp, arith::RemSIOp, arith::DivUIOp, arith::RemUIOp>(op))
    return false;
  Value dividend = op->getOperand(0);
  Value divisor = getScalar(op->getOperand(1));
  if (!divisor || getUniformConstant(divisor) || getScalar(dividend) ||
      (getWidth(dividend) != 32 && getWidth(dividend) != 64) ||
      copied.contains(op->getResult(0)) ||
      (!policy.always && !pays(op, divisor)))
    return false;
  if (!ranges)
    ranges.emplace(module);
  if (axes.get(divisor, -1).maybeEven && axes.getDivisor(divisor) == 1) {
    op->emitRemark("still a division: Triton may know a factor of the divisor "
                   "that wide accesses depend on");
    return false;
  }
  if ((!isSigned(op) && !ranges->isNonNegative(dividend)) ||
      (!fits(dividend) && !test(op))) {
    op->emitRemark("still a division: its dividend may need more than 31 bits "
                   "and a sign");
    return false;
  }
  return true;
}

Divider::Divider(ModuleOp module, const Policy &policy, bool onlyLooks)
    : policy(policy), module(module), onlyLooks(onlyLooks) {
  module.walk([&](ttg::AsyncCopyGlobalToLocalOp copy) {
    visitSources(copy->getOperands(),
                 [&](Value value) { return copied.insert(value).second; });
  });
  // Guards add ops meanwhile.
  SmallVector<Operation *> all;
  module.walk([&](Operation *op) { all.push_back(op); });
  for (Operation *op : all) {
    if (!isCandidate(op))
      continue;
    divisions.push_back(op);
    results[op->getResult(0)] = {};
  }
}

Narrow Divider::narrow(Arithmetic &b, Value dividend) {
  if (Narrow known = results.lookup(dividend); known.small)
    return known;
  Operation *op = dividend.getDefiningOp();
  if (getWidth(dividend) == 32)
    return {dividend, nullptr};
  if (isa_and_present<arith::ExtSIOp>(op))
    return {resize(b, op->getOperand(0), 32, true), nullptr};
  if (!getViewSource(dividend))
    return {resize(b, dividend, 32, true), nullptr};
  Narrow source = narrow(b, op->getOperand(0));
  Operation *copy = b.clone(*op);
  copy->setOperand(0, source.small);
  copy->getResult(0).setType(withElement(dividend.getType(), b.getI32Type()));
  return {copy->getResult(0), source.sign, source.guard};
}

Reciprocal Divider::getReciprocal(Value divisor, int64_t factor,
                                  bool isSigned) {
  auto [entry, isNew] =
      reciprocals.try_emplace({divisor, 2 * factor + isSigned});
  if (isNew)
    entry->second = createReciprocal(divisor, factor, isSigned);
  return entry->second;
}

static Value applySign(Arithmetic &b, Narrow number, unsigned width) {
  if (!number.sign)
    return resize(b, number.small, width, true);
  Value product =
      b.make<arith::MulIOp>(number.small, b.spread(number.sign, number.small));
  if (width == 32)
    return product;
  // A negated number can be 2^31 but not -2^31, so one less has 32 bits. That
  // is cheaper than a product in 64.
  Value one = b.make<arith::ShRUIOp>(number.sign, int64_t{31});
  Value less = b.make<arith::SubIOp>(product, b.spread(one, product));
  return b.make<arith::AddIOp>(b.spread(resize(b, one, 64, false), product),
                               resize(b, less, 64, true));
}

Value Divider::replace(Operation *op) {
  Arithmetic b(op->getLoc(), op);
  Value divisor = getScalar(op->getOperand(1));
  auto [small, sign, guard] = narrow(b, op->getOperand(0));
  guard = guard ? guard : guards.lookup(op);
  int64_t factor = std::min(axes.getDivisor(divisor), kVectorBytes);
  // `errata` overrules AxisInfo where it would misjudge this very step.
  bool countsUp =
      !op->hasAttr("tt.constancy") &&
      llvm::any_of(llvm::seq<int>(getShape(small).size()), [&](int dim) {
        return axes.get(op->getOperand(0), dim).maybeConsecutive ||
               axes.get(op->getOperand(0), dim).maybeRepeated;
      });
  int64_t first = countsUp ? factor : 1;
  Reciprocal by = getReciprocal(divisor, first, isSigned(op));

  Value n = b.make<arith::DivSIOp>(small, first);
  Value product = b.make<arith::MulIOp>(
      resize(b, n, 64, true), b.spread(resize(b, by.multiplier, 64, true), n));
  Value high =
      resize(b, b.make<arith::ShRSIOp>(product, int64_t{32}), 32, true);
  Value floor = b.make<arith::ShRSIOp>(b.make<arith::AddIOp>(high, n),
                                       b.spread(by.shift, n));
  Value quotient =
      b.make<arith::AddIOp>(floor, b.make<arith::ShRUIOp>(n, int64_t{31}));

  Narrow result{quotient,
                sign ? b.make<arith::MulIOp>(sign, by.sign) : by.sign};
  if (isRemainder(op)) {
    Value size = b.make<arith::MulIOp>(
        b.make<arith::DivUIOp>(by.magnitude, factor / first), factor);
    result = {b.make<arith::SubIOp>(
                  small, b.make<arith::MulIOp>(quotient, b.spread(size, n))),
              sign};
  }
  unsigned width = getWidth(op->getResult(0));
  Value value = applySign(b, result, width);
  if (hasHints(op))
    value.getDefiningOp()->setDiscardableAttrs(
        op->getDiscardableAttrDictionary());
  result.guard = guard;
  results[op->getResult(0)] = width == 32 ? Narrow{} : result;
  if (!guard)
    return value;
  auto branch = scf::IfOp::create(b, value.getType(), guard, true, true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, value);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, b.clone(*op)->getResults());
  return branch.getResult(0);
}

void Divider::replaceAll() {
  // The analyses speak of the ops as they were, so those go last.
  SmallVector<Value> values;
  for (Operation *op : divisions)
    values.push_back(replace(op));
  for (auto [op, value] : llvm::zip(divisions, values)) {
    op->emitRemark("this division is now a multiplication");
    op->replaceAllUsesWith(ValueRange(value));
  }
  for (Operation *op : divisions)
    op->erase();
}

bool align::hasDivisionsToReplace(ModuleOp module, const Policy &policy) {
  return !Divider(module, policy, /*onlyLooks=*/true).divisions.empty();
}

void align::replaceDivisions(ModuleOp module, const Policy &policy) {
  Divider(module, policy, /*onlyLooks=*/false).replaceAll();
}
