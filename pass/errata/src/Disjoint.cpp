//===- Disjoint.cpp - Tests at run time that a loop's accesses are apart --===//

#include "Disjoint.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Transforms/Evaluator.h"
#include "graft/Transforms/Versioning.h"

namespace errata {

using graft::Atom;
using graft::IndexExpr;

namespace {
/// An integer as its value in the first lane of the first trip, and how far it
/// moves along each dimension and over the trips, by one step and from end to
/// end.
struct Sweep {
  IndexExpr start;
  SmallVector<IndexExpr, 0> steps, moves;
};

/// The bytes that one access touches over the whole loop.
struct Footprint {
  Value base;
  int64_t elementBytes;
  Sweep offset;
  /// Integers that must not wrap on the way.
  SmallVector<std::pair<Sweep, graft::NoWrap>, 0> conditions;
};

class Footprints {
public:
  explicit Footprints(scf::ForOp loop)
      : loop(loop), analysis([loop](Value value) {
          // What an outer loop carries is just a value here.
          auto carried = dyn_cast<BlockArgument>(value);
          return carried && carried.getOwner()->getParentOp() != loop &&
                 !isa<ShapedType>(value.getType());
        }),
        trip(analysis.getTrip(loop)), at(loop) {}

  std::optional<Footprint> describe(Value address) {
    auto pointer = dyn_cast<tt::PointerType>(elementOf(address));
    if (!pointer || isa<ShapedType>(pointer.getPointeeType()))
      return std::nullopt;
    graft::Index index = analysis.getIndex(address);
    const auto *base = llvm::find_if(index.expr.getTerms(), [&](auto &term) {
      return term.coefficient == 1 && term.factors.size() == 1 &&
             term.factors[0].kind == Atom::Kind::Symbol &&
             isa<tt::PointerType>(term.factors[0].view.value.getType()) &&
             term.factors[0].isInvariantIn(loop);
    });
    if (base == index.expr.getTerms().end())
      return std::nullopt;
    auto offset = getSweep(index.expr - base->factors[0], getShape(address));
    if (!offset)
      return std::nullopt;
    Footprint footprint{base->factors[0].view.value,
                        graft::getElementBytes(pointer.getPointeeType()),
                        *offset,
                        {}};
    for (const graft::NoWrap &condition : index.conditions) {
      auto sweep = getSweep(condition.expr, getShape(address));
      if (!sweep || condition.width > 32)
        return std::nullopt;
      footprint.conditions.emplace_back(*sweep, condition);
    }
    return footprint;
  }

  /// From here on, code is emitted before the loop.
  void countTrips() {
    IndexExpr span = getBound(loop.getUpperBound()) -
                     getBound(loop.getLowerBound()) - IndexExpr(1);
    Value step = at.evaluate(getBound(loop.getStep()));
    require(at.less(at.constant(0), step));
    step = at.make<arith::MaxSIOp>(step, at.constant(1));
    at.bindTrip(at.make<arith::DivSIOp>(at.evaluate(span), step), 62);
  }

  void requireApart(const Footprint &a, const Footprint &b) {
    auto [firstOfA, lastOfA] = emitBytes(a);
    auto [firstOfB, lastOfB] = emitBytes(b);
    require(at.make<arith::OrIOp>(at.less(lastOfA, firstOfB),
                                  at.less(lastOfB, firstOfA)));
  }

  /// Each step must be longer than all shorter steps reach together.
  void requireMovesClear(const Footprint &tile, int stages) {
    requireNoWrap(tile);
    auto getLength = [&](const IndexExpr &move) {
      return at.make<math::AbsIOp>(at.evaluate(move));
    };
    auto steps = llvm::map_to_vector(tile.offset.steps, getLength);
    auto reaches =
        llvm::map_to_vector(ArrayRef(tile.offset.moves).drop_back(), getLength);
    reaches.push_back(getLength(tile.offset.steps.back() * (stages - 1)));
    Value zero = at.constant(0);
    require(at.less(zero, steps.back()));
    for (auto [axis, step] : llvm::enumerate(steps)) {
      Value span = zero;
      for (size_t other = 0; other < steps.size(); ++other)
        if (other != axis)
          span = at.make<arith::AddIOp>(
              span, at.make<arith::SelectOp>(at.less(step, steps[other]), zero,
                                             reaches[other]));
      // Along an axis that does not move, a tile only repeats itself.
      require(at.make<arith::OrIOp>(at.less(span, step),
                                    at.less(reaches[axis], at.constant(1))));
    }
  }

  Value getGuard() {
    if (Value exact = at.getGuard())
      require(exact);
    return guard;
  }

private:
  IndexExpr getBound(Value bound) {
    APInt constant;
    if (matchPattern(bound, m_ConstantInt(&constant)) &&
        constant.isSignedIntN(32))
      return constant.getSExtValue();
    return analysis.getAtom(bound);
  }

  std::optional<Sweep> getSweep(const IndexExpr &expr,
                                ArrayRef<int64_t> shape) {
    IndexExpr counter =
        getBound(loop.getLowerBound()) + getBound(loop.getStep()) * trip;
    Sweep sweep{
        expr.substitute(analysis.getAtom(loop.getInductionVar()), counter),
        {},
        {}};
    auto takeOut = [&](const Atom &atom, const IndexExpr &last) {
      std::optional<IndexExpr> rate = sweep.start.getCoefficient(atom);
      if (!rate || !isComputable(*rate))
        return false;
      sweep.steps.push_back(*rate);
      sweep.moves.push_back(*rate * last);
      sweep.start = sweep.start.substitute(atom, 0);
      return graft::hasSmallCoefficients(sweep.moves.back());
    };
    for (auto [dim, extent] : llvm::enumerate(shape))
      if (!takeOut(Atom::lane(dim), extent - 1))
        return std::nullopt;
    if (!takeOut(trip, trip) || !isComputable(sweep.start))
      return std::nullopt;
    return sweep;
  }

  bool isComputable(const IndexExpr &expr) {
    return graft::hasSmallCoefficients(expr) &&
           !expr.contains([&](const Atom &atom) {
             return !graft::isAvailableBefore(atom, loop);
           });
  }

  std::pair<Value, Value> emitExtremes(const Sweep &sweep) {
    Value least = at.evaluate(sweep.start), most = least;
    for (const IndexExpr &each : sweep.moves) {
      Value move = at.evaluate(each), zero = at.constant(0);
      least =
          at.make<arith::AddIOp>(least, at.make<arith::MinSIOp>(move, zero));
      most = at.make<arith::AddIOp>(most, at.make<arith::MaxSIOp>(move, zero));
    }
    return {least, most};
  }

  void requireNoWrap(const Footprint &footprint) {
    for (const auto &[sweep, fit] : footprint.conditions) {
      auto [least, most] = emitExtremes(sweep);
      int64_t lowest = fit.isSigned ? -(int64_t{1} << (fit.width - 1)) : 0;
      require(at.less(at.constant(lowest - 1), least));
      require(at.less(most, at.constant(lowest + (int64_t{1} << fit.width))));
    }
  }

  std::pair<Value, Value> emitBytes(const Footprint &footprint) {
    auto &bytes = emitted[&footprint];
    if (bytes.first)
      return bytes;
    requireNoWrap(footprint);
    auto [least, most] = emitExtremes(footprint.offset);
    Value base = at.make<tt::PtrToIntOp>(least.getType(), footprint.base);
    most =
        at.make<arith::AddIOp>(most, at.constant(footprint.elementBytes - 1));
    return bytes = {at.make<arith::AddIOp>(base, least),
                    at.make<arith::AddIOp>(base, most)};
  }

  void require(Value condition) {
    guard = guard ? at.make<arith::AndIOp>(guard, condition) : condition;
  }

  scf::ForOp loop;
  graft::IndexAnalysis analysis;
  Atom trip;
  graft::Evaluator at;
  DenseMap<const Footprint *, std::pair<Value, Value>> emitted;
  Value guard;
};
} // namespace

void keepCopyIfDisjoint(scf::ForOp loop,
                        ArrayRef<std::pair<Value, Value>> addresses,
                        ArrayRef<Value> moving, int stages) {
  if (loop.getUnsignedCmp())
    return;
  Footprints footprints(loop);
  DenseMap<Value, Footprint> described;
  SmallVector<Value> all(moving);
  for (auto [read, written] : addresses)
    all.append({read, written});
  for (Value address : all) {
    std::optional<Footprint> footprint = footprints.describe(address);
    if (!footprint)
      return;
    described.try_emplace(address, std::move(*footprint));
  }
  footprints.countTrips();
  for (auto [read, written] : addresses)
    footprints.requireApart(described.at(read), described.at(written));
  for (Value address : moving)
    footprints.requireMovesClear(described.at(address), stages);

  graft::createVersions({loop}, footprints.getGuard());
}

} // namespace errata
