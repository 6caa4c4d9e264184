//===- Divide.cpp - Divides a block by a scalar with a multiplication -----===//
//
// For a 32-bit dividend this is Granlund and Montgomery's signed division
// ("Division by invariant integers using multiplication", 1994), with the
// multiplier worked out in the kernel, once for each divisor. It has no branch
// and is exact for all operands.
//
// Triton's AxisInfo must keep what it knew of the results, or accesses would
// turn narrow. So only ops that it has rules for are used, and a divisor's
// known factor is divided by first, as a constant.
//
//===----------------------------------------------------------------------===//

#include "Frame.h"
#include "Widths.h"

#include "graft/Analysis/Ranges.h"
#include "graft/Dialect/TTG/Ops.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

using Predicate = arith::CmpIPredicate;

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
/// Integer arithmetic that takes constants as they are.
struct Arithmetic : ImplicitLocOpBuilder {
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value like(Value other, int64_t value) {
    return createInteger(*this, other.getType(), value);
  }
  template <typename Op>
  Value make(Value x, Value y) {
    return createOrFold<Op>(x, y);
  }
  template <typename Op>
  Value make(Value x, int64_t y) {
    return make<Op>(x, like(x, y));
  }
  Value test(Predicate predicate, Value x, Value y) {
    return arith::CmpIOp::create(*this, predicate, x, y);
  }
  Value select(Value flag, Value x, Value y) {
    return arith::SelectOp::create(*this, flag, x, y);
  }
  Value spread(Value scalar, Value block) {
    return tt::SplatOp::create(
        *this, withElement(block.getType(), scalar.getType()), scalar);
  }
};

/// What dividing 32-bit numbers by one scalar takes. All are `i32`.
struct Reciprocal {
  Value multiplier, shift;
  /// The divisor's magnitude and sign. Both are 0 if it is beyond 2^31.
  Value magnitude, sign;
};

/// A block of integers as `sign * small`, where `small` has 32 bits.
struct Narrow {
  Value small;
  /// A scalar `i32` that is -1, 0 or 1. Null stands for 1.
  Value sign;
};

class Divider {
public:
  Divider(ModuleOp module, const Policy &policy);

  void replaceAll();

  SmallVector<Operation *> divisions;

private:
  bool fits(Value dividend);
  bool pays(Operation *op, Value divisor);
  bool isCandidate(Operation *op);
  Narrow narrow(Arithmetic &b, Value dividend);
  Reciprocal getReciprocal(Value divisor, int64_t factor, bool isSigned);
  Value replace(Operation *op);

  const Policy &policy;
  ModuleOp module;
  AxisModel axes;
  std::optional<RangeAnalysis> ranges;
  /// What asynchronous copies depend on. Their width is settled, and they would
  /// not compile if Triton came to know less.
  DenseSet<Value> copied;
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
  if (!fits(dividend) || (!isSigned(op) && !ranges->isNonNegative(dividend))) {
    op->emitRemark("still a division: its dividend may need more than 31 bits "
                   "and a sign");
    return false;
  }
  if (axes.get(divisor, -1).maybeEven && axes.getDivisor(divisor) == 1) {
    op->emitRemark("still a division: Triton may know a factor of the divisor "
                   "that wide accesses depend on");
    return false;
  }
  return true;
}

Divider::Divider(ModuleOp module, const Policy &policy)
    : policy(policy), module(module) {
  module.walk([&](ttg::AsyncCopyGlobalToLocalOp copy) {
    visitSources(copy->getOperands(),
                 [&](Value value) { return copied.insert(value).second; });
  });
  module.walk([&](Operation *op) {
    if (!isCandidate(op))
      return;
    divisions.push_back(op);
    results[op->getResult(0)] = {};
  });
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
  return {copy->getResult(0), source.sign};
}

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

/// That of `divisor / factor`. It goes where the divisor is defined, which is
/// outside any loop that does not change it.
Reciprocal Divider::getReciprocal(Value divisor, int64_t factor,
                                  bool isSigned) {
  auto [entry, isNew] =
      reciprocals.try_emplace({divisor, 2 * factor + isSigned});
  if (!isNew)
    return entry->second;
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
  return entry->second = {multiplier, shift, b.select(isHuge, zero, size),
                          b.select(isHuge, zero, sign)};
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
  auto [small, sign] = narrow(b, op->getOperand(0));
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
  results[op->getResult(0)] = width == 32 ? Narrow{} : result;
  return value;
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
  return !Divider(module, policy).divisions.empty();
}

void align::replaceDivisions(ModuleOp module, const Policy &policy) {
  Divider(module, policy).replaceAll();
}
