//===- Undefined.cpp - Undefined lanes, and where they end up -------------===//
//
// A lane is undefined if a load masked it off and has no `other`, if it breaks
// a hint, or if it is a quotient by zero. That is a fault only once it reaches
// a store, an address or a branch.
//
// Triton's GPU back ends put zero in a masked-off lane, and many kernels count
// on that. So such a lane is excused where that zero has no effect, as in a
// sum. It is still reported, but does not stop the launch.
//
//===----------------------------------------------------------------------===//

#include "Check/CheckOps.h"
#include "Check/Hints.h"
#include "Prepare/Builders.h"
#include "Prepare/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace graft::cpu {

namespace {
/// The top bits of a code, under which an excused lane has zeros.
enum Severity : uint8_t { kMasked = 1, kFalseHint, kByZero };

constexpr int64_t getLeastCode(Severity severity) {
  return int64_t{severity} << (kSourceBits + 1);
}
/// Set in the code of a sum that has no terms but padding.
constexpr int64_t kEmptySum = 1 << kSourceBits;
constexpr unsigned getBit(Severity severity) { return 1U << severity; }

class Undefined : public Shadows {
public:
  Undefined(tt::FuncOp kernel, bool masks, bool divisions);
  void addChecks();

private:
  int64_t addSource(Value value, Severity severity, Location location,
                    StringRef kind, DictionaryAttr details = nullptr);
  void addHint(Operation *hint);
  void addHazard(ShadowBuilder &b, Value value, Value lanes, int64_t code,
                 Value shown = nullptr);
  void checkAccess(ShadowBuilder &b, Operation *op);
  void check(ShadowBuilder &b, StringRef sink, Value value, Value shadow,
             Value mask = nullptr);

  unsigned passOn(OpOperand &use, unsigned kinds) const override;
  Value compute(ImplicitLocOpBuilder &at, Value value) override;
  Value propagate(ShadowBuilder &b, Value value);
  Value computeAccess(ShadowBuilder &b, Operation *op);
  Value computeSelect(ShadowBuilder &b, arith::SelectOp select);
  Value computeBinary(ShadowBuilder &b, Operation *op);
  Value computeCombined(ShadowBuilder &b, OpResult result);
  Value computeDot(ShadowBuilder &b, tt::DotOp dot);
  Value computeHistogram(ShadowBuilder &b, tt::HistogramOp histogram);

  Value keepEmptySums(ShadowBuilder &b, Operation *op, unsigned position,
                      Value shadow);

  Value excuse(ShadowBuilder &b, Value shadow);
  /// The shadow of `value`, excused in the lanes that are `idle`.
  Value getExcused(ShadowBuilder &b, Value value, function_ref<Value()> idle);
  Value getExcusedIfZero(ShadowBuilder &b, Value value) {
    return getExcused(b, value, [&] { return b.isZero(value); });
  }
  Value isUnexcused(ShadowBuilder &b, Value value) {
    return b.isAtLeast(get(value), getLeastCode(kMasked));
  }

  bool hasEmptySums = false;
  /// The code of each load or atomic that leaves lanes undefined.
  DenseMap<Operation *, int64_t> maskedCodes;
  /// For the other sources, the shadow that they add to a value.
  DenseMap<Value, SmallVector<Operation *, 1>> hazards;
};
} // namespace

int64_t Undefined::addSource(Value value, Severity severity, Location location,
                             StringRef kind, DictionaryAttr details) {
  taint(value, getBit(severity));
  return getLeastCode(severity) + listSource(location, kind, details);
}

/// The check notes the first such lane for the report, and holds the flags
/// while control flow is rebuilt around it.
void Undefined::addHazard(ShadowBuilder &b, Value value, Value lanes,
                          int64_t code, Value shown) {
  Value shadow = b.choose(lanes, fill(b, lanes, code), fill(b, lanes, 0));
  Operation *note = createCheck(b, "source", shadow, nullptr, shown);
  note->setAttr(kHazardAttr, b.getUnitAttr());
  hazards[value].push_back(note);
}

void Undefined::addHint(Operation *hint) {
  Value value = hint->getOperand(0);
  ShadowBuilder b({hint->getLoc(), hint});
  // An op of its own stands for the value from here on. A folded hint may be
  // left with a constant or an argument, which others use too.
  Operation *hinted = tt::BitcastOp::create(b, value.getType(), value);
  value.replaceUsesWithIf(hinted->getResult(0), [&](OpOperand &use) {
    Operation *user = hint->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return user ? hint->isBeforeInBlock(user)
                : value.getParentBlock() == hint->getBlock();
  });
  b.setInsertionPoint(hinted);
  for (NamedAttribute claim : hint->getAttrs()) {
    Value lanes =
        findFalseLanes(b, value, hint->getAttrDictionary(), claim.getName());
    auto details = b.getDictionaryAttr({{"claim", claim.getValue()}});
    addHazard(b, hinted->getResult(0), lanes,
              addSource(hinted->getResult(0), kFalseHint, hint->getLoc(),
                        claim.getName(), details),
              value);
  }
  hint->erase();
}

Undefined::Undefined(tt::FuncOp kernel, bool masks, bool divisions)
    : Shadows(kernel) {
  forEachOp([&](Operation *op) {
    auto load = dyn_cast<tt::LoadOp>(op);
    APInt divisor;
    if (isNamed(op, kHintOp)) {
      addHint(op);
    } else if (masks && getAccessMask(op) && !op->use_empty() &&
               !(load && load.getOther())) {
      maskedCodes[op] = addSource(op->getResult(0), kMasked, op->getLoc(),
                                  load ? "load" : "atomic");
    } else if (divisions &&
               isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
                   arith::RemUIOp>(op) &&
               (!matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
                divisor.isZero())) {
      ShadowBuilder b({op->getLoc(), op});
      addHazard(b, op->getResult(0), b.isZero(op->getOperand(1)),
                addSource(op->getResult(0), kByZero, op->getLoc(), "division"));
    }
  });
  // Those that are left are in combiners.
  kernel.walk([](Operation *op) {
    if (isNamed(op, kHintOp))
      op->erase();
  });
  spreadTaints();
}

unsigned Undefined::passOn(OpOperand &use, unsigned kinds) const {
  Operation *op = use.getOwner();
  if (!op->isRegistered())
    return 0;
  // The launch stops before a quotient by zero can steer an access.
  bool steers = isAccess(op) &&
                (use.getOperandNumber() == 0 || use.get() == getAccessMask(op));
  return steers ? kinds & ~getBit(kByZero) : kinds;
}

Value Undefined::excuse(ShadowBuilder &b, Value shadow) {
  return b.choose(b.isAtLeast(shadow, getLeastCode(kFalseHint)), shadow,
                  b.both(shadow, b.constant(shadow, kMaxSource)));
}

Value Undefined::getExcused(ShadowBuilder &b, Value value,
                            function_ref<Value()> idle) {
  Value shadow = get(value);
  if (!(getTaint(value) & getBit(kMasked)))
    return shadow;
  return b.choose(idle(), excuse(b, shadow), shadow);
}

Value Undefined::computeAccess(ShadowBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  auto getPassed = [&](Value operand) {
    return getTaint(operand) & ~getBit(kByZero) ? get(operand)
                                                : fill(b, result, 0);
  };
  Value loaded = getPassed(op->getOperand(0));
  Value mask = getAccessMask(op);
  if (!mask)
    return loaded;
  auto load = dyn_cast<tt::LoadOp>(op);
  Value off = load && load.getOther() ? get(load.getOther())
                                      : fill(b, result, maskedCodes.lookup(op));
  Value ofMask = getPassed(mask);
  return b.choose(mask, b.join(loaded, ofMask), b.join(off, excuse(b, ofMask)));
}

Value Undefined::computeSelect(ShadowBuilder &b, arith::SelectOp select) {
  Value chosen = rearrange(b, select);
  Value condition = select.getCondition();
  if (!getTaint(condition))
    return chosen;
  Value doubt = b.spread(get(condition), select);
  // A combiner compares a padding lane with each rival, and mostly drops it.
  if (isa<tt::ReduceOp>(select->getParentOp()))
    doubt = excuse(b, doubt);
  Value yes = select.getTrueValue();
  Value no = select.getFalseValue();
  if (!isa<tt::TensorDescType>(yes.getType()) &&
      !tt::isTensorPointerType(yes.getType()) &&
      getTaint(condition) & getBit(kMasked))
    doubt = b.choose(
        b.both(b.isEqual(yes, no), b.isZero(b.join(get(yes), get(no)))),
        fill(b, select, 0), doubt);
  return b.join(chosen, doubt);
}

/// Null unless one operand of `op` can make the other irrelevant.
Value Undefined::computeBinary(ShadowBuilder &b, Operation *op) {
  bool isBitwise = isa<arith::OrIOp, arith::XOrIOp>(op);
  bool adds = isBitwise || isa<arith::AddFOp, arith::AddIOp>(op);
  bool subtracts = isa<arith::SubFOp, arith::SubIOp>(op);
  bool absorbs = isa<arith::AndIOp, arith::OrIOp, arith::MulIOp>(op);
  bool picks = isa<arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
                   arith::MinimumFOp, arith::MaxSIOp, arith::MinSIOp,
                   arith::MaxUIOp, arith::MinUIOp>(op);
  if (!adds && !subtracts && !absorbs && !picks)
    return nullptr;
  Value result = op->getResult(0);
  Value joined = fill(b, result, 0);
  for (unsigned side : {0, 1}) {
    Value own = op->getOperand(side);
    Value other = op->getOperand(1 - side);
    if (!getTaint(own))
      continue;
    Value shadow = get(own);
    // Adding a constant to padding, as in `x - mean`, makes it count.
    bool shifts =
        isBlock(other) ? isUniform(other) : matchPattern(other, m_Constant());
    if ((adds || (subtracts && side == 1)) && !shifts)
      shadow = getExcusedIfZero(b, own);
    if (picks)
      shadow = getExcused(b, own, [&] {
        return b.both(
            b.isEqual(other, result),
            b.negate(b.both(b.isEqual(own, result), isUnexcused(b, other))));
      });
    // A stride of zero is no reason to give a uniform shadow a lane for each.
    if (absorbs && !(isa<arith::MulIOp>(op) && !isUniform(other) &&
                     !(getTaint(own) & getBit(kMasked)) && isUniform(own))) {
      Value decides =
          b.isEqual(other, b.constant(other, isa<arith::OrIOp>(op) ? -1 : 0));
      shadow = b.choose(b.both(decides, b.isZero(get(other))),
                        fill(b, result, 0), shadow);
    }
    joined = b.join(joined, shadow);
  }
  return joined;
}

/// A sum of nothing but padding is padding itself, like the score of a key that
/// is masked off. `shadow` is what the result of `op` would otherwise have.
Value Undefined::keepEmptySums(ShadowBuilder &b, Operation *op,
                               unsigned position, Value shadow) {
  Value terms = op->getOperand(position);
  // A count or a total of no elements is too common a way to get a zero.
  if (!isBlock(shadow) || !isa<FloatType>(getElementTypeOrSelf(terms)) ||
      !(getTaint(terms) & getBit(kMasked)))
    return shadow;
  hasEmptySums = true;
  auto invert = [&](Value x) -> Value {
    return arith::XOrIOp::create(b, x, b.constant(x, -1));
  };
  Value least = invert(b.joinInputs(op, position, invert(get(terms))));
  Value isEmpty = b.both(b.isAtLeast(least, getLeastCode(kMasked)),
                         b.isZero(op->getResult(0)));
  return b.choose(isEmpty,
                  b.join(shadow, b.either(least, b.constant(least, kEmptySum))),
                  shadow);
}

/// For a reduction or a scan.
Value Undefined::computeCombined(ShadowBuilder &b, OpResult result) {
  Operation *op = result.getOwner();
  Block &combiner = op->getRegion(0).front();
  if (op->getNumOperands() == 1 && combiner.getOperations().size() == 2 &&
      isa<arith::AddFOp, arith::AddIOp, arith::OrIOp, arith::XOrIOp>(
          combiner.front())) {
    Value shadow = b.joinInputs(op, 0, getExcusedIfZero(b, op->getOperand(0)));
    return isa<tt::ReduceOp>(op) ? keepEmptySums(b, op, 0, shadow) : shadow;
  }
  if (!(getTaint(result) & getBit(kMasked)))
    return joinOperands(b, op);
  if (!isVectorizable(op->getRegion(0)))
    return excuse(b, joinOperands(b, op));

  // A copy of the op combines each value together with its shadow.
  unsigned count = op->getNumOperands();
  auto shadows =
      llvm::map_to_vector(op->getOperands(), [&](Value x) { return get(x); });
  if (isa<tt::ReduceOp>(op) && !combiner.getOps<arith::SelectOp>().empty()) {
    // If padding wins an argmax, its index is as undefined as its value.
    for (Value shadow : ArrayRef(shadows).drop_front())
      shadows.front() = b.join(shadows.front(), shadow);
    shadows.assign(count, Value(shadows.front()));
  }
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  state.addOperands(shadows);
  state.types.append(count, getType(result));
  IRMapping mapping;
  op->getRegion(0).cloneInto(state.addRegion(), mapping);
  Operation *copy = b.OpBuilder::create(state);
  Block &body = copy->getRegion(0).front();
  for (auto [i, argument] :
       llvm::enumerate(llvm::to_vector(body.getArguments()))) {
    taints[argument] = getTaint(result);
    companions[argument] =
        body.insertArgument(i + (i / count + 1) * count, element, op->getLoc());
  }
  for (Operation &inner : body.without_terminator())
    taints[inner.getResult(0)] = getTaint(result);
  Operation *exit = body.getTerminator();
  exit->insertOperands(count,
                       llvm::map_to_vector(exit->getOperands(),
                                           [&](Value x) { return get(x); }));
  for (unsigned i = 0; i < count; ++i)
    companions[op->getResult(i)] = copy->getResult(count + i);
  return copy->getResult(count + result.getResultNumber());
}

Value Undefined::computeDot(ShadowBuilder &b, tt::DotOp dot) {
  Value joined = get(dot.getC());
  if (!isa<BlockArgument>(dot.getC()))
    joined = getExcusedIfZero(b, dot.getC());
  for (unsigned side : {0, 1}) {
    Value factor = dot->getOperand(side);
    if (!getTaint(factor))
      continue;
    Value lanes = getExcusedIfZero(b, factor);
    Value shadow = b.joinInputs(dot, side, lanes);
    if (!(getTaint(factor) & getBit(kMasked))) {
      joined = b.join(joined, shadow);
      continue;
    }
    // Padding that is not zero is still excused wherever it meets only zeros.
    // A second dot counts the other meetings, in the rare blocks that have any.
    auto refine = [&](OpBuilder &at, Location location) {
      ShadowBuilder inner({location, at});
      auto toNumbers = [&](Value flags) -> Value {
        return arith::UIToFPOp::create(
            inner, withElement(flags.getType(), inner.getF32Type()), flags);
      };
      Value own = toNumbers(inner.isAtLeast(lanes, getLeastCode(kMasked)));
      Value other =
          toNumbers(inner.negate(inner.isZero(dot->getOperand(1 - side))));
      Type type = withElement(dot.getType(), inner.getF32Type());
      Value meetings = tt::DotOp::create(
          inner, type, side == 0 ? own : other, side == 0 ? other : own,
          arith::ConstantOp::create(inner, inner.getZeroAttr(type)));
      scf::YieldOp::create(inner, inner.choose(inner.isZero(meetings),
                                               excuse(inner, shadow), shadow));
    };
    auto keep = [&](OpBuilder &at, Location location) {
      scf::YieldOp::create(at, location, shadow);
    };
    Value hasAny = b.isAtLeast(b.joinAll(lanes), getLeastCode(kMasked));
    joined =
        b.join(joined, scf::IfOp::create(b, hasAny, refine, keep).getResult(0));
  }
  // An accumulator has the terms of other trips.
  if (!isa<BlockArgument>(dot.getC()))
    for (unsigned side : {0, 1})
      joined = keepEmptySums(b, dot, side, joined);
  return joined;
}

Value Undefined::computeHistogram(ShadowBuilder &b, tt::HistogramOp histogram) {
  Value source = histogram.getSrc();
  Value lanes = get(source);
  if (Value mask = histogram.getMask())
    lanes = b.join(b.choose(mask, lanes, fill(b, source, 0)),
                   getExcusedIfZero(b, mask));
  Value shadow = b.joinInputs(histogram, 0, lanes);
  Value counted =
      tt::HistogramOp::create(b, histogram.getType(), source,
                              b.isAtLeast(lanes, getLeastCode(kMasked)));
  return b.choose(b.isZero(counted), excuse(b, shadow), shadow);
}

Value Undefined::propagate(ShadowBuilder &b, Value value) {
  Operation *op = value.getDefiningOp();
  if (isAccess(op))
    return computeAccess(b, op);
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return computeSelect(b, select);
  if (auto gather = dyn_cast<tt::GatherOp>(op))
    return b.join(rearrange(b, value), get(gather.getIndices()));
  if (rearranges(op))
    return rearrange(b, value);
  if (isa<tt::ReduceOp, tt::ScanOp>(op))
    return computeCombined(b, cast<OpResult>(value));
  if (auto dot = dyn_cast<tt::DotOp>(op))
    return computeDot(b, dot);
  if (auto histogram = dyn_cast<tt::HistogramOp>(op))
    return computeHistogram(b, histogram);
  if (isa<tt::MapElementwiseOp>(op))
    return excuse(b, joinOperands(b, op));
  if (Value shadow = computeBinary(b, op))
    return shadow;
  return joinOperands(b, op);
}

Value Undefined::compute(ImplicitLocOpBuilder &at, Value value) {
  ShadowBuilder b(at);
  if (!getTaint(value))
    return fill(b, value, 0);
  Value shadow = propagate(b, value);
  for (Operation *note : hazards.lookup(value))
    shadow = b.join(shadow, note->getOperand(0));
  return shadow;
}

void Undefined::check(ShadowBuilder &b, StringRef sink, Value value,
                      Value shadow, Value mask) {
  if (!getTaint(value))
    return;
  Operation *op = createCheck(b, "undefined", shadow, mask);
  op->setAttr("sink", b.getStringAttr(sink));
  op->setAttr(kFatalAttr, b.getI64IntegerAttr(getLeastCode(kMasked)));
  if (!(getTaint(value) & getBit(kMasked)))
    op->setAttr(kAfterHazardAttr, b.getUnitAttr());
}

void Undefined::checkAccess(ShadowBuilder &b, Operation *op) {
  Value pointer = op->getOperand(0);
  Value mask = getAccessMask(op);
  if (isa<tt::LoadOp, tt::AtomicLoadOp, tt::AtomicPollOp>(op)) {
    // A load does no harm of its own, and its result is followed further.
    auto checkSteering = [&](StringRef sink, Value value, Value on) {
      if (!(getTaint(value) & ~getBit(kFalseHint)))
        return;
      Value shadow = get(value);
      if (getTaint(value) & ~getBit(kByZero))
        shadow =
            b.choose(b.isAtLeast(shadow, getLeastCode(kByZero)), shadow,
                     b.choose(b.isAtLeast(shadow, getLeastCode(kFalseHint)),
                              fill(b, value, 0), excuse(b, shadow)));
      check(b, sink, value, shadow, on);
    };
    if (mask)
      checkSteering("the mask of a load", mask, nullptr);
    checkSteering("the address of a load", pointer, mask);
    return;
  }
  StringRef what = isa<tt::StoreOp>(op) ? "a store" : "an atomic";
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  bool adds = rmw && llvm::is_contained({tt::RMWOp::ADD, tt::RMWOp::FADD,
                                         tt::RMWOp::OR, tt::RMWOp::XOR},
                                        rmw.getAtomicRmwOp());
  auto getUnlessIdle = [&](Value value) {
    return adds ? getExcused(b, value, [&] { return b.isZero(rmw.getVal()); })
                : get(value);
  };
  if (mask)
    check(b, ("the mask of " + what).str(), mask, getExcusedIfZero(b, mask));
  check(b, ("the address of " + what).str(), pointer, getUnlessIdle(pointer),
        mask);
  auto getStored = [&](Value value) {
    if (adds || !hasEmptySums)
      return getUnlessIdle(value);
    // Zero is what anyone would want an empty sum to be.
    return getExcused(b, value, [&] {
      Value flag = b.both(get(value), fill(b, value, kEmptySum));
      return b.both(b.isZero(value), b.negate(b.isZero(flag)));
    });
  };
  for (Value value : op->getOperands().drop_front().drop_back(mask ? 1 : 0))
    check(b, what, value, getStored(value), mask);
}

void Undefined::addChecks() {
  forEachOp([&](Operation *op) {
    ShadowBuilder b({op->getLoc(), op});
    if (isAccess(op))
      checkAccess(b, op);
    else if (isa<scf::IfOp, scf::ConditionOp, cf::CondBranchOp>(op))
      check(b, "a branch", op->getOperand(0), get(op->getOperand(0)));
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      for (Value bound :
           {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()})
        // A loop that the zero skips has no effect.
        check(b, "the bounds of a loop", bound, getExcused(b, bound, [&] {
                return arith::CmpIOp::create(b, arith::CmpIPredicate::sge,
                                             loop.getLowerBound(),
                                             loop.getUpperBound());
              }));
  });
}

#define GEN_PASS_DEF_TRACEUNDEFINED
#include "Passes.h.inc"

namespace {
struct TraceUndefinedPass : impl::TraceUndefinedBase<TraceUndefinedPass> {
  using TraceUndefinedBase::TraceUndefinedBase;
  void runOnOperation() override {
    Undefined(getOperation(), masks, divisions).addChecks();
    getOperation().walk([](tt::BitcastOp cast) {
      if (cast.getType() == cast.getSrc().getType()) {
        cast.replaceAllUsesWith(cast.getSrc());
        cast.erase();
      }
    });
  }
};
} // namespace

} // namespace graft::cpu
