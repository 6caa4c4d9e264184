//===- SplitLoop.cpp - Cuts a loop where comparisons change value ---------===//
//
// On trip t a comparison is `a + b*t >= 0`, so it changes value once. The trips
// fall into up to five consecutive pieces:
//
//   off | as written | hot | as written | off
//
// In the hot piece every chosen comparison has its wanted value in all lanes,
// and in an off piece one of them has it in none. If a guard fails, one of the
// pieces as written takes the whole range.
//
//===----------------------------------------------------------------------===//

#include "Split.h"

#include "graft/Transforms/Evaluator.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace graft;
using namespace graft::split;
using arith::CmpIPredicate;

static constexpr StringLiteral kStages = "tt.num_stages";

namespace {
enum class Trend : uint8_t { Falling, Steady, Rising };

/// A comparison whose margin is linear in the trip.
struct Cut {
  Comparison comparison;
  Margin margin;
  IndexExpr slope;
  Trend trend;

  bool isUniform() const { return margin.least == margin.greatest; }
  bool isEquality() {
    CmpIPredicate predicate = comparison.op.getPredicate();
    return predicate == CmpIPredicate::eq || predicate == CmpIPredicate::ne;
  }
};

struct Piece {
  KnownConditions facts;
  /// The trip after its last.
  Value end;
  /// It is expected to run for a trip or two.
  bool isShort = false;
};

class LoopSplitter {
public:
  LoopSplitter(scf::ForOp loop, Policy &policy)
      : loop(loop), policy(policy), trip(analysis.getTrip(loop)), at(loop) {}

  /// Returns the loops that may be worth cutting again.
  SmallVector<scf::ForOp> run(bool onMasks);

private:
  IndexExpr scalar(Value value);
  IndexExpr atTrip(const IndexExpr &expr);
  std::optional<Bound> getBound(Comparison &comparison);
  std::optional<Cut> makeCut(Comparison comparison);
  SmallVector<Cut, 0> chooseCuts(bool onMasks);
  bool hasFewTrips();
  bool isNearEnd(Cut &cut);
  bool mayGoOff(Cut &cut);
  Value crossing(const IndexExpr &expr, const Cut &cut);
  SmallVector<Piece> planPieces(MutableArrayRef<Cut> cuts, Cut *offFirst,
                                Cut *offLast);
  SmallVector<scf::ForOp> emit(ArrayRef<Piece> pieces);

  scf::ForOp loop;
  Policy &policy;
  IndexAnalysis analysis;
  Atom trip;
  Evaluator at;
  // In 64 bits.
  Value lower, upper, step, tripCount;
};
} // namespace

IndexExpr LoopSplitter::scalar(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  return analysis.getAtom(value);
}

IndexExpr LoopSplitter::atTrip(const IndexExpr &expr) {
  return expr.substitute(analysis.getAtom(loop.getInductionVar()),
                         scalar(loop.getLowerBound()) +
                             scalar(loop.getStep()) * trip);
}

/// Takes scalars to be positive, as sizes are. A guard checks the guess.
static Trend guessTrend(const IndexExpr &slope) {
  if (slope == IndexExpr(0))
    return Trend::Steady;
  return slope.getTerms().back().coefficient < 0 ? Trend::Falling
                                                 : Trend::Rising;
}

/// An equality picks out one trip. The hot path is after it if that is the
/// first, and before it otherwise.
std::optional<Bound> LoopSplitter::getBound(Comparison &comparison) {
  arith::CmpIOp op = comparison.op;
  if (Mask mask = analysis.getMask(op); mask.bounds.size() == 1)
    return mask.bounds[0];
  if (isa<ShapedType>(op.getType()) || !op.getLhs().getType().isInteger(32))
    return std::nullopt;
  Index lhs = analysis.getExact(View::of(op.getLhs()));
  Index rhs = analysis.getExact(View::of(op.getRhs()));
  llvm::append_range(lhs.conditions, rhs.conditions);
  IndexExpr gap = lhs.expr - rhs.expr;
  std::optional<IndexExpr> slope = atTrip(gap).getCoefficient(trip);
  if (!slope || guessTrend(*slope) == Trend::Steady)
    return std::nullopt;
  bool isFirst = gap.substitute(analysis.getAtom(loop.getInductionVar()),
                                analysis.getIndex(loop.getLowerBound()).expr)
                     .substitute(trip, 0) == IndexExpr(0);
  if ((guessTrend(*slope) == Trend::Rising) != isFirst)
    gap = gap * -1;
  comparison.wanted = op.getPredicate() == CmpIPredicate::ne;
  return Bound{comparison.wanted ? gap - 1 : gap * -1, lhs.conditions,
               View::of(op)};
}

std::optional<Cut> LoopSplitter::makeCut(Comparison comparison) {
  std::optional<Bound> bound = getBound(comparison);
  std::optional<Margin> margin =
      bound ? describe(*bound, comparison.wanted) : std::nullopt;
  if (!margin)
    return std::nullopt;
  auto isUsable = [&](IndexExpr &expr) {
    if (!hasSmallCoefficients(expr))
      return false;
    expr = atTrip(expr);
    return expr.getCoefficient(trip) && hasSmallCoefficients(expr) &&
           !expr.contains([&](const Atom &atom) {
             return !(atom == trip) && !isAvailableBefore(atom, loop);
           });
  };
  if (!isUsable(margin->least) || !isUsable(margin->greatest) ||
      !llvm::all_of(margin->guards, isUsable))
    return std::nullopt;
  IndexExpr slope = margin->least.getCoefficient(trip).value_or(0);
  return Cut{std::move(comparison), *margin, slope, guessTrend(slope)};
}

/// The scalars and blocks that `value` is computed from.
static DenseSet<Value> sourcesOf(Value value) {
  DenseSet<Value> sources;
  for (SmallVector<Value> pending{value}; !pending.empty();) {
    Value next = pending.pop_back_val();
    if (sources.insert(next).second && next.getDefiningOp())
      llvm::append_range(pending, next.getDefiningOp()->getOperands());
  }
  return sources;
}

bool LoopSplitter::hasFewTrips() {
  IndexExpr span = analysis.getIndex(loop.getUpperBound()).expr -
                   analysis.getIndex(loop.getLowerBound()).expr;
  std::optional<int64_t> stride = getConstantIntValue(loop.getStep());
  return span.getConstant() && stride && span.getConstant() <= 2 * *stride;
}

/// All masks together, or failing that one branch.
SmallVector<Cut, 0> LoopSplitter::chooseCuts(bool onMasks) {
  SmallVector<Cut, 0> masks;
  SmallVector<Cut, 0> branches;
  bool hasDot = false;
  bool hasMath = false;
  loop.walk([&](Operation *op) {
    hasDot |= isa<triton::DotOp, triton::DotScaledOp>(op);
    hasMath |= isa<triton::ExternElementwiseOp>(op);
  });
  // A call of libdevice for each element takes longer than its load.
  bool waitsForLoads = hasDot || !hasMath;
  for (Comparison &comparison : findComparisons({loop}, analysis)) {
    std::optional<Cut> cut = makeCut(comparison);
    if (!cut) {
      if (sourcesOf(comparison.op).contains(loop.getInductionVar()) &&
          comparison.op->getParentOfType<scf::ForOp>() == loop)
        comparison.op.emitRemark("not split: this comparison is not linear in "
                                 "the loop's counter and the lanes");
      continue;
    }
    bool isBranch = llvm::any_of(comparison.users, llvm::IsaPred<scf::IfOp>);
    // A steady mask costs little, and would keep edge blocks off the hot path.
    // Those then finish last, and alone.
    bool widensMuch = comparison.pays && (comparison.isScalar || hasDot);
    if (cut->trend == Trend::Steady &&
        (isBranch || !widensMuch || !comparison.gatesWork))
      continue;
    // Without a predicate, ptxas unrolls the loop and batches its loads.
    cut->comparison.pays |= llvm::any_of(comparison.users, [&](Operation *op) {
      return waitsForLoads &&
             isa<triton::LoadOp, triton::StoreOp, triton::AtomicRMWOp>(op) &&
             gainsWithoutMask(op->getOperand(0), analysis);
    });
    (isBranch ? branches : masks).push_back(std::move(*cut));
  }
  auto moves = [](const Cut &cut) { return cut.trend != Trend::Steady; };
  if (onMasks && llvm::any_of(masks, moves) &&
      policy.isWorthwhile(llvm::map_to_vector(
          masks, [](const Cut &cut) { return &cut.comparison; })))
    return masks;
  branches.truncate(std::min<size_t>(branches.size(), 1));
  return branches;
}

/// Whether the loop seems to end about where the comparison changes: its bound
/// is fitted to the program, or comes from the same size as the mask.
bool LoopSplitter::isNearEnd(Cut &cut) {
  if (cut.isEquality())
    return true;
  bool falls = cut.trend == Trend::Falling;
  DenseSet<Value> bound =
      sourcesOf(falls ? loop.getUpperBound() : loop.getLowerBound());
  // Triton counts a falling range upward, and takes that from its first value.
  for (Operation *user : loop.getInductionVar().getUsers())
    if (isa<arith::SubIOp>(user) && user->getOperand(0) == loop.getUpperBound())
      bound = sourcesOf(falls ? loop.getLowerBound() : loop.getUpperBound());
  if (llvm::any_of(bound, [](Value value) {
        return value.getDefiningOp<triton::GetProgramIdOp>();
      }))
    return true;
  auto isSize = [&](const Atom &atom) {
    return !(atom == trip) && atom.view.value != loop.getLowerBound() &&
           atom.view.value != loop.getStep();
  };
  const IndexExpr &expr = cut.margin.greatest;
  return !expr.contains(isSize) || expr.contains([&](const Atom &atom) {
    return isSize(atom) && bound.contains(atom.view.value);
  });
}

/// Whether a piece in which no lane has the wanted value is worth having.
bool LoopSplitter::mayGoOff(Cut &cut) {
  if (cut.isEquality())
    return false;
  return policy.always ||
         (cut.comparison.gatesWork && (cut.isUniform() || !isNearEnd(cut)));
}

/// The first trip on which `expr >= 0` has its final value.
Value LoopSplitter::crossing(const IndexExpr &expr, const Cut &cut) {
  IndexExpr distance = expr.substitute(trip, 0);
  IndexExpr speed = cut.slope;
  if (cut.trend == Trend::Falling) {
    speed = speed * -1;
    distance = distance + speed;
  } else {
    distance = speed - 1 - distance;
  }
  at.requireNonNegative(speed - 1);
  Value trips = at.make<arith::DivUIOp>(
      at.make<arith::MaxSIOp>(at.evaluate(distance), at.constant(0)),
      at.make<arith::MaxSIOp>(at.evaluate(speed), at.constant(1)));
  return at.make<arith::MinSIOp>(trips, tripCount);
}

SmallVector<Piece> LoopSplitter::planPieces(MutableArrayRef<Cut> cuts,
                                            Cut *offFirst, Cut *offLast) {
  lower = at.evaluate(scalar(loop.getLowerBound()));
  upper = at.evaluate(scalar(loop.getUpperBound()));
  at.requireNonNegative(scalar(loop.getStep()) - 1);
  step = at.make<arith::MaxSIOp>(at.evaluate(scalar(loop.getStep())),
                                 at.constant(1));
  Value span = at.make<arith::MaxSIOp>(at.make<arith::SubIOp>(upper, lower),
                                       at.constant(0));
  Value slack = at.make<arith::SubIOp>(step, at.constant(1));
  tripCount =
      at.make<arith::DivUIOp>(at.make<arith::AddIOp>(span, slack), step);
  at.bindTrip(at.make<arith::SubIOp>(tripCount, at.constant(1)),
              loop.getStep().getType().getIntOrFloatBitWidth());

  Value begin = at.constant(0);
  Value end = tripCount;
  KnownConditions hot;
  bool rises = false;
  bool falls = false;
  for (Cut &cut : cuts) {
    hot[cut.comparison.op] = cut.comparison.wanted;
    // What is linear in the trip is least on the first or the last.
    for (const IndexExpr &guard : cut.margin.guards) {
      at.requireNonNegative(guard.substitute(trip, 0));
      at.requireNonNegative(guard);
    }
    rises |= cut.trend == Trend::Rising;
    falls |= cut.trend == Trend::Falling;
    if (cut.trend == Trend::Steady)
      at.requireNonNegative(cut.margin.least);
    else if (cut.trend == Trend::Rising)
      begin = at.make<arith::MaxSIOp>(begin, crossing(cut.margin.least, cut));
    else
      end = at.make<arith::MinSIOp>(end, crossing(cut.margin.least, cut));
  }
  end = at.make<arith::MaxSIOp>(begin, end);

  auto offFacts = [](Cut *cut) {
    KnownConditions facts;
    facts[cut->comparison.op] = !cut->comparison.wanted;
    return facts;
  };
  Value offUntil, offFrom = tripCount;
  if (offFirst)
    offUntil = crossing(offFirst->margin.greatest, *offFirst);
  if (offLast)
    offFrom = at.make<arith::MaxSIOp>(
        end, crossing(offLast->margin.greatest, *offLast));
  // A lone scalar comparison goes straight from one value to the other.
  bool isSharp = cuts.size() == 1 && cuts[0].isUniform() &&
                 (offFirst || offLast) && !at.getGuard();
  auto isShort = [&](Trend trend, Cut *off) {
    return llvm::none_of(cuts,
                         [](Cut &c) { return c.trend == Trend::Steady; }) &&
           (off || llvm::all_of(cuts, [&](Cut &cut) {
              return cut.trend != trend || isNearEnd(cut);
            }));
  };
  SmallVector<Piece> pieces;
  if (offFirst)
    pieces.push_back({offFacts(offFirst), offUntil});
  if (rises && !isSharp)
    pieces.push_back({{}, begin, isShort(Trend::Rising, offFirst)});
  pieces.push_back({hot, end});
  if (falls && !isSharp)
    pieces.push_back({{}, offFrom, isShort(Trend::Falling, offLast)});
  if (offLast)
    pieces.push_back({offFacts(offLast), tripCount});
  return pieces;
}

SmallVector<scf::ForOp> LoopSplitter::emit(ArrayRef<Piece> pieces) {
  Type type = loop.getStep().getType();
  auto narrow = [&](Value wide) {
    return type.isInteger(64) ? wide : at.make<arith::TruncIOp>(type, wide);
  };
  Value guard = at.getGuard();
  auto guarded = [&](Value value, Value otherwise) {
    return guard ? at.make<arith::SelectOp>(guard, value, otherwise) : value;
  };
  const Piece *fallback = llvm::find_if(
      pieces, [](const Piece &piece) { return piece.facts.empty(); });

  SmallVector<scf::ForOp> loops;
  ValueRange carried = loop.getInitArgs();
  Value first = at.constant(0);
  for (const Piece &piece : pieces) {
    // In this form Triton sees that the counter keeps its divisibility. It may
    // wrap, but only for an empty piece.
    Value from = at.make<arith::AddIOp>(
        loop.getLowerBound(),
        at.make<arith::MulIOp>(narrow(first), loop.getStep()));
    Value end = guarded(piece.end, at.constant(0));
    Value reach =
        at.make<arith::AddIOp>(lower, at.make<arith::MulIOp>(end, step));
    Value to = at.make<arith::SelectOp>(
        at.less(first, end), narrow(at.make<arith::MinSIOp>(reach, upper)),
        from);
    if (&piece == fallback)
      to = guarded(to, loop.getUpperBound());

    OpBuilder builder(loop);
    IRMapping mapping;
    cloneWithConditions(builder, {loop}, piece.facts, mapping);
    auto copy = cast<scf::ForOp>(mapping.lookup(loop.getOperation()));
    copy.setLowerBound(from);
    copy.setUpperBound(to);
    copy.getInitArgsMutable().assign(carried);
    restartPointers(copy, loop, first, piece.isShort);
    // Pipelining so few trips would only cost registers and compile time.
    if (piece.isShort && !copy->hasAttr(kStages))
      copy->setAttr(kStages, builder.getI32IntegerAttr(1));
    carried = copy.getResults();
    first = end;
    loops.push_back(copy);
  }
  loop->replaceAllUsesWith(carried);
  loop.erase();
  return loops;
}

static StringRef findObstacle(scf::ForOp loop, const Policy &policy) {
  if (loop.getUnsignedCmp() || !loop.getStep().getType().isSignlessInteger())
    return "its counter is not a signed integer";
  for (Operation *op = loop; op; op = op->getParentOp())
    if (op->hasAttr("tt.flatten") || op->hasAttr("tt.warp_specialize"))
      return "Triton is asked to flatten or warp-specialise it";
  for (Value bound :
       {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()})
    if (!llvm::isInt<48>(getConstantIntValue(bound).value_or(0)))
      return "its bounds need more than 48 bits";
  if (!llvm::isInt<24>(getConstantIntValue(loop.getStep()).value_or(0)))
    return "its step needs more than 24 bits";
  WalkResult sharedDot = loop.walk([&](triton::DotOp dot) {
    // A warp group takes 64 rows.
    int64_t rows = getShape(dot.getD()).take_back(2).front();
    return rows >= 64 && rows < policy.leastDotRows ? WalkResult::interrupt()
                                                    : WalkResult::advance();
  });
  if (sharedDot.wasInterrupted())
    return "this ptxas can miscompile copies of a dot that has more warps than "
           "its rows need";
  WalkResult assembly = loop.walk([](Operation *op) {
    return isBoundToAssembly(op) ? WalkResult::interrupt()
                                 : WalkResult::advance();
  });
  return assembly.wasInterrupted()
             ? "it holds inline assembly with a side effect"
             : "";
}

SmallVector<scf::ForOp> LoopSplitter::run(bool onMasks) {
  if (StringRef obstacle = findObstacle(loop, policy); !obstacle.empty()) {
    loop.emitRemark("loop not split: ") << obstacle;
    return {};
  }
  if (!policy.always && hasFewTrips()) {
    loop.emitRemark("loop not split: it has at most two trips");
    return {};
  }
  SmallVector<Cut, 0> cuts = chooseCuts(onMasks);
  if (cuts.empty())
    return {};
  Cut *offFirst = nullptr;
  Cut *offLast = nullptr;
  DenseSet<unsigned> trends;
  for (Cut &cut : cuts) {
    if (cut.trend == Trend::Steady)
      continue;
    trends.insert(static_cast<unsigned>(cut.trend));
    if (mayGoOff(cut))
      (cut.trend == Trend::Rising ? offFirst : offLast) = &cut;
  }
  int64_t copies = trends.size();
  if (!policy.afford({loop}, copies))
    return {};
  if (!policy.afford({loop}, !!offFirst + !!offLast))
    offFirst = offLast = nullptr;

  SmallVector<Piece> pieces = planPieces(cuts, offFirst, offLast);
  moveLoopInvariantCode(loop);
  loop.emitRemark("split this loop in ") << pieces.size();
  for (Cut &cut : cuts)
    cut.comparison.op.emitRemark("dropped this comparison from the hot loop");
  SmallVector<scf::ForOp> loops = emit(pieces);
  SmallVector<scf::ForOp> decided;
  for (auto [copy, piece] : llvm::zip(loops, pieces))
    if (!piece.facts.empty())
      decided.push_back(copy);
  return decided;
}

void split::splitLoop(scf::ForOp loop, Policy &policy) {
  SmallVector<scf::ForOp> pieces = LoopSplitter(loop, policy).run(true);
  while (!pieces.empty())
    pieces.append(LoopSplitter(pieces.pop_back_val(), policy).run(false));
}
