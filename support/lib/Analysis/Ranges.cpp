//===- Ranges.cpp - The least and greatest values of integers -------------===//
//
// This uses the solver, the lattice values and the ops' models of MLIR's
// IntegerRangeAnalysis, but not that class. It widens a carried value straight
// to the whole type, which loses the sign of every offset that a loop advances,
// and it has no place to apply an assumption to a block's argument.
//
//===----------------------------------------------------------------------===//

#include "graft/Analysis/Ranges.h"

#include "graft/Analysis/Loops.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Layout.h"
#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"
#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"

using namespace mlir;
using namespace graft;
using arith::CmpIPredicate;

/// A value at which control flow meets is widened after this many changes.
static constexpr unsigned kChangesBeforeWidening = 8;

/// Zero for what is not tracked.
static unsigned getWidth(Value value) {
  auto type = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
  return type && type.getWidth() <= 64 ? type.getWidth() : 0;
}

static Interval getWholeType(unsigned width) {
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

static Interval toInterval(const ConstantIntRanges &range) {
  return {range.smin().getSExtValue(), range.smax().getSExtValue()};
}

static ConstantIntRanges toRanges(Interval range, unsigned width) {
  return ConstantIntRanges::fromSigned(APInt(width, range.min, true),
                                       APInt(width, range.max, true));
}

static Interval unite(Interval a, Interval b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

/// The part of `range` within `limit`; if there is none, all of `range`.
static Interval narrow(Interval range, Interval limit) {
  Interval part{std::max(range.min, limit.min), std::min(range.max, limit.max)};
  return part.min <= part.max ? part : range;
}

//===----------------------------------------------------------------------===//
// Assumptions
//===----------------------------------------------------------------------===//

static std::optional<int64_t> getConstantBound(Value value) {
  if (auto extension = value.getDefiningOp<arith::ExtSIOp>())
    value = extension.getIn();
  APInt bits;
  return matchPattern(value, m_ConstantInt(&bits)) ? bits.trySExtValue()
                                                   : std::nullopt;
}

/// The `x` for which `x PREDICATE bound` holds, or `bound PREDICATE x`.
static Interval solveComparison(CmpIPredicate predicate, int64_t bound,
                                bool isBoundFirst) {
  const Interval any = getWholeType(64);
  auto isOneOf = [&](std::initializer_list<CmpIPredicate> predicates) {
    return llvm::is_contained(predicates, predicate);
  };
  using P = CmpIPredicate;
  if (isOneOf({P::eq, P::ne}))
    return predicate == P::eq ? Interval{bound, bound} : any;
  bool isBelow = isOneOf({P::slt, P::sle, P::ult, P::ule}) != isBoundFirst;
  bool isStrict = isOneOf({P::slt, P::sgt, P::ult, P::ugt});
  if (isOneOf({P::ult, P::ule, P::ugt, P::uge}))
    return isBelow && bound >= 0 ? Interval{0, bound - isStrict} : any;
  if (isBelow)
    return {any.min, bound - (isStrict && bound > any.min)};
  return {bound + (isStrict && bound < any.max), any.max};
}

static void addAssumption(triton::AssumeOp assume,
                          DenseMap<Value, Interval> &given) {
  for (SmallVector<Value> parts{assume.getCond()}; !parts.empty();) {
    Operation *op = parts.pop_back_val().getDefiningOp();
    if (isa_and_present<arith::AndIOp>(op))
      llvm::append_range(parts, op->getOperands());
    auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
    if (!compare)
      continue;
    for (unsigned side : {0, 1}) {
      Value value = op->getOperand(side);
      std::optional<int64_t> bound = getConstantBound(op->getOperand(1 - side));
      // In another block it may not run whenever the value is computed.
      if (!bound || value.getParentBlock() != assume->getBlock())
        continue;
      Interval &limit =
          given.try_emplace(value, getWholeType(64)).first->second;
      limit = narrow(
          limit, solveComparison(compare.getPredicate(), *bound, side == 1));
    }
  }
}

//===----------------------------------------------------------------------===//
// Models of ops
//===----------------------------------------------------------------------===//

/// Whether the counter rises on every trip, and so stays within its bounds.
static bool risesToBound(scf::ForOp loop, Interval lower, Interval upper,
                         Interval step, bool noOverflow) {
  if (step.min < 0 ||
      (loop.getUnsignedCmp() && (lower.min < 0 || upper.min < 0)))
    return false;
  int64_t most = llvm::maxIntN(getWidth(loop.getInductionVar()));
  return noOverflow || step.max <= 1 || upper.max <= most - (step.max - 1);
}

/// The range of an op whose result has only elements of its operands.
static std::optional<Interval> inferRearranged(Operation *op,
                                               ArrayRef<Interval> operands) {
  if (isa<triton::JoinOp, triton::CatOp>(op))
    return unite(operands[0], operands[1]);
  if (isa<triton::SplatOp, triton::UnsplatOp, triton::BroadcastOp,
          triton::ExpandDimsOp, triton::ReshapeOp, triton::TransOp,
          triton::SplitOp, triton::GatherOp, triton::BitcastOp,
          arith::BitcastOp>(op) ||
      ttg::isConvertLayout(op))
    return operands[0];
  return std::nullopt;
}

/// The range of a reduction or a scan that only adds, or only chooses.
static std::optional<Interval> inferCombined(Operation *op, Interval element) {
  if (!isa<triton::ReduceOp, triton::ScanOp>(op))
    return std::nullopt;
  Block &body = op->getRegion(0).front();
  Operation *combiner = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!combiner ||
      !llvm::equal(combiner->getOperands(), ValueRange(body.getArguments())))
    return std::nullopt;
  if (isa<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp>(
          combiner))
    return element;
  int64_t axis = cast<IntegerAttr>(*op->getInherentAttr("axis")).getInt();
  int64_t count = getShape(op->getOperand(0))[axis];
  unsigned width = getWidth(op->getResult(0));
  Interval sum;
  if (!isa<arith::AddIOp>(combiner) ||
      llvm::MulOverflow(element.min, count, sum.min) ||
      llvm::MulOverflow(element.max, count, sum.max) ||
      !llvm::isIntN(width, sum.min) || !llvm::isIntN(width, sum.max))
    return std::nullopt;
  return unite(element, sum);
}

static std::optional<Interval> inferWithoutOverflow(Operation *op,
                                                    ArrayRef<Interval> operands,
                                                    unsigned width) {
  if (isa<arith::TruncIOp>(op))
    return narrow(getWholeType(width), operands[0]);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp>(op))
    return std::nullopt;
  auto *infer = isa<arith::AddIOp>(op)   ? intrange::inferAdd
                : isa<arith::SubIOp>(op) ? intrange::inferSub
                : isa<arith::MulIOp>(op) ? intrange::inferMul
                                         : intrange::inferShl;
  return toInterval(
      infer({toRanges(operands[0], width), toRanges(operands[1], width)},
            intrange::OverflowFlags::Nsw));
}

/// The range of each result of `op`, whose operands are all tracked.
static Interval infer(Operation *op, MutableArrayRef<Interval> operands,
                      const RangeAssumptions &assumptions) {
  unsigned width = getWidth(op->getResult(0));
  Interval result = getWholeType(width);
  if (auto range = dyn_cast<triton::MakeRangeOp>(op))
    return {range.getStartAttr().getInt(), range.getEndAttr().getInt() - 1};
  if (isa<triton::GetProgramIdOp>(op))
    return {0, result.max - 1};
  if (isa<triton::GetNumProgramsOp>(op))
    return {1, result.max};
  if (std::optional<Interval> same = inferRearranged(op, operands))
    return *same;
  if (operands.size() == 1)
    if (std::optional<Interval> combined = inferCombined(op, operands[0]))
      return *combined;
  if (isa<math::AbsIOp>(op)) {
    if (operands[0].min > result.min)
      return {0, std::max(-operands[0].min, operands[0].max)};
    return {assumptions.noOverflow ? 0 : result.min, result.max};
  }

  // MLIR gives up on a divisor or a shift whose range has undefined cases.
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    operands[1] = narrow(operands[1], {0, width - 1});
  if (isa<arith::DivSIOp, arith::RemSIOp>(op) &&
      (operands[1].min == 0 ||
       (assumptions.positiveDivisors && isa<arith::DivSIOp>(op))))
    operands[1] = narrow(operands[1], {1, result.max});
  bool shrinks = isa<arith::RemSIOp, arith::RemUIOp, arith::DivUIOp,
                     arith::ShRSIOp, arith::ShRUIOp>(op) ||
                 (isa<arith::DivSIOp>(op) && operands[1].min >= 0);
  if (shrinks && operands[0].min >= 0)
    result = {0, operands[0].max};

  if (assumptions.noOverflow)
    if (auto range = inferWithoutOverflow(op, operands, width))
      return narrow(result, *range);
  auto model = dyn_cast<InferIntRangeInterface>(op);
  if (!model || op->getNumResults() != 1)
    return result;
  SmallVector<IntegerValueRange> ranges;
  for (auto [operand, range] : llvm::zip(op->getOperands(), operands))
    ranges.push_back(toRanges(range, getWidth(operand)));
  model.inferResultRangesFromOptional(
      ranges, [&](Value, const IntegerValueRange &range) {
        if (!range.isUninitialized())
          result = narrow(result, toInterval(range.getValue()));
      });
  return result;
}

//===----------------------------------------------------------------------===//
// The analysis
//===----------------------------------------------------------------------===//

namespace {
struct RangeLattice : dataflow::AbstractSparseLattice {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RangeLattice)

  explicit RangeLattice(Value value)
      : AbstractSparseLattice(value),
        limit(getWidth(value) ? getWholeType(getWidth(value)) : Interval{}) {}

  ChangeResult include(Interval more) {
    more = narrow(limit, more);
    if (range && range->min <= more.min && more.max <= range->max)
      return ChangeResult::NoChange;
    range = range ? unite(*range, more) : more;
    return ChangeResult::Change;
  }

  /// The solver calls this where control flow meets, which every cycle passes.
  ChangeResult join(const AbstractSparseLattice &other) override {
    std::optional<Interval> more =
        static_cast<const RangeLattice &>(other).range;
    std::optional<Interval> before = range;
    if (!more || include(*more) == ChangeResult::NoChange)
      return ChangeResult::NoChange;
    if (++changes > kChangesBeforeWidening) {
      if (range->min < before->min)
        range->min =
            range->min >= 0 ? std::max<int64_t>(limit.min, 0) : limit.min;
      if (range->max > before->max)
        range->max = limit.max;
    }
    return ChangeResult::Change;
  }

  void print(raw_ostream &os) const override {
    if (range)
      os << range->min << " to " << range->max;
  }

  /// What the type and the assumptions allow.
  Interval limit;
  /// Nothing until the solver has reached the value.
  std::optional<Interval> range;
  unsigned changes = 0;
};

class Propagation
    : public dataflow::SparseForwardDataFlowAnalysis<RangeLattice> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Propagation)

  Propagation(DataFlowSolver &solver, const RangeAssumptions &assumptions)
      : SparseForwardDataFlowAnalysis(solver), assumptions(assumptions) {}

  void setToEntryState(RangeLattice *lattice) override {
    propagateIfChanged(lattice, lattice->include(lattice->limit));
  }

  LogicalResult visitOperation(Operation *op,
                               ArrayRef<const RangeLattice *> operands,
                               ArrayRef<RangeLattice *> results) override {
    if (!llvm::all_of(op->getResults(), getWidth) ||
        !llvm::all_of(op->getOperands(), getWidth)) {
      setAllToEntryStates(results);
      return success();
    }
    SmallVector<Interval> ranges;
    for (const RangeLattice *operand : operands) {
      if (!operand->range)
        return success();
      ranges.push_back(*operand->range);
    }
    for (RangeLattice *result : results)
      propagateIfChanged(
          result,
          result->include(results.size() == 1 || isa<triton::SplitOp>(op)
                              ? infer(op, ranges, assumptions)
                              : result->limit));
    return success();
  }

  void visitNonControlFlowArguments(Operation *op,
                                    const RegionSuccessor &successor,
                                    ArrayRef<RangeLattice *> lattices,
                                    unsigned firstIndex) override {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || successor.isParent() || !getWidth(loop.getInductionVar()))
      return SparseForwardDataFlowAnalysis::visitNonControlFlowArguments(
          op, successor, lattices, firstIndex);
    auto rangeOf = [&](Value value) {
      return getLatticeElementFor(getProgramPointBefore(loop.getBody()), value)
          ->range;
    };
    auto lower = rangeOf(loop.getLowerBound());
    auto upper = rangeOf(loop.getUpperBound());
    auto step = rangeOf(loop.getStep());
    if (!lower || !upper || !step)
      return;
    RangeLattice *counter = getLatticeElement(loop.getInductionVar());
    if (!risesToBound(loop, *lower, *upper, *step, assumptions.noOverflow))
      return setToEntryState(counter);
    int64_t last = upper->max > lower->min ? upper->max - 1 : lower->min;
    // The counter stops at a whole number of steps.
    if (lower->min == lower->max && step->min == step->max && step->min > 0)
      last -= (uint64_t(last) - uint64_t(lower->min)) % step->min;
    propagateIfChanged(counter, counter->include({lower->min, last}));
  }

private:
  RangeAssumptions assumptions;
};
} // namespace

RangeAnalysis::RangeAnalysis(Operation *root,
                             const RangeAssumptions &assumptions)
    : solver(std::make_unique<DataFlowSolver>()),
      noOverflow(assumptions.noOverflow) {
  using Constant = dataflow::Lattice<dataflow::ConstantValue>;
  DenseMap<Value, Interval> given = assumptions.given;
  root->walk([&](Operation *op) {
    if (auto assume = dyn_cast<triton::AssumeOp>(op))
      addAssumption(assume, given);
    // With no constant conditions, both sides of every branch get answers.
    if (op->getNumRegions() || op->mightHaveTrait<OpTrait::IsTerminator>())
      for (Value operand : op->getOperands())
        (void)solver->getOrCreateState<Constant>(operand)->join(
            dataflow::ConstantValue::getUnknownConstant());
  });
  for (auto [value, range] : given) {
    Interval &limit = solver->getOrCreateState<RangeLattice>(value)->limit;
    limit = narrow(limit, range);
  }
  solver->load<dataflow::DeadCodeAnalysis>();
  solver->load<Propagation>(assumptions);
  if (failed(solver->initializeAndRun(root)))
    solver->eraseAllStates();
}

RangeAnalysis::~RangeAnalysis() = default;

std::optional<Interval> RangeAnalysis::getRange(Value value) const {
  if (!getWidth(value))
    return std::nullopt;
  const auto *lattice = solver->lookupState<RangeLattice>(value);
  return lattice && lattice->range ? lattice->range
                                   : getWholeType(getWidth(value));
}

bool RangeAnalysis::isNonNegative(Value value) const {
  std::optional<Interval> range = getRange(value);
  return range && range->min >= 0;
}

Interval RangeAnalysis::getRange(const Atom &atom,
                                 ArrayRef<int64_t> shape) const {
  const Interval any = getWholeType(64);
  if (atom.kind == Atom::Kind::Lane)
    return {0, atom.id < shape.size() ? shape[atom.id] - 1 : any.max};
  if (atom.kind != Atom::Kind::Trip)
    return getRange(atom.view.value).value_or(any);
  scf::ForOp loop = getLoopOfCounter(atom.view.value);
  auto lower = getRange(loop.getLowerBound());
  auto upper = getRange(loop.getUpperBound());
  auto step = getRange(loop.getStep());
  int64_t span = 0;
  if (!step || step->min < 1 ||
      !risesToBound(loop, *lower, *upper, *step, noOverflow) ||
      llvm::SubOverflow(upper->max, lower->min, span))
    return {0, any.max};
  return {0, span > 0 ? (span - 1) / step->min : 0};
}

std::optional<Interval> RangeAnalysis::getRange(const IndexExpr &expr,
                                                ArrayRef<int64_t> shape) const {
  Interval sum{0, 0};
  for (const IndexExpr::Term &term : expr.getTerms()) {
    Interval product{term.coefficient, term.coefficient};
    for (const Atom &atom : term.factors) {
      Interval factor = getRange(atom, shape);
      Interval corners{INT64_MAX, INT64_MIN};
      for (int64_t a : {product.min, product.max})
        for (int64_t b : {factor.min, factor.max}) {
          int64_t corner = 0;
          if (llvm::MulOverflow(a, b, corner))
            return std::nullopt;
          corners = unite(corners, {corner, corner});
        }
      product = corners;
    }
    if (llvm::AddOverflow(sum.min, product.min, sum.min) ||
        llvm::AddOverflow(sum.max, product.max, sum.max))
      return std::nullopt;
  }
  return sum;
}

bool RangeAnalysis::proves(const NoWrap &condition,
                           ArrayRef<int64_t> shape) const {
  std::optional<Interval> range = getRange(condition.expr, shape);
  if (!range)
    return false;
  if (!condition.isSigned)
    return range->min >= 0 && llvm::isUIntN(condition.width, range->max);
  return llvm::isIntN(condition.width, range->min) &&
         llvm::isIntN(condition.width, range->max);
}
