//===- AxisFacts.cpp - Runs, divisors and repeats along each dimension ----===//

#include "graft/Analysis/AxisFacts.h"

#include "graft/Analysis/AxisModel.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/Loops.h"
#include "graft/Analysis/ValueFlow.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Layout.h"

#include <numeric>

using namespace mlir;
using namespace graft;

static constexpr int64_t kMostDivisor = AxisModel::kMaxDivisor;

static int64_t getPowerOfTwoIn(int64_t multiple) {
  return std::gcd(multiple % kMostDivisor, kMostDivisor);
}

static std::optional<APInt> getIntegerConstant(Value value) {
  auto integer = dyn_cast_or_null<IntegerAttr>(getUniformConstant(value));
  return integer ? std::optional(integer.getValue()) : std::nullopt;
}

static int64_t getExtent(Value value, size_t dim) {
  return getShape(value).empty() ? 1 : getShape(value)[dim];
}

static size_t countFacts(Value value) {
  return std::max<size_t>(1, getShape(value).size());
}

static unsigned getIntegerWidth(Value value) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
  return integer ? integer.getWidth() : 64;
}

static std::optional<int64_t> readAxisHint(Attribute hint, size_t dim) {
  if (auto integer = dyn_cast_or_null<IntegerAttr>(hint))
    return getPowerOfTwoIn(integer.getValue().getSExtValue());
  auto dense = dyn_cast_or_null<DenseIntElementsAttr>(hint);
  if (!dense || int64_t(dim) >= dense.size())
    return std::nullopt;
  return getPowerOfTwoIn((*(dense.begin() + dim)).getSExtValue());
}

bool AxisFact::operator==(const AxisFact &other) const {
  return contiguity == other.contiguity && divisibility == other.divisibility &&
         constancy == other.constancy;
}

int64_t AxisFact::getDivisorOfRuns(int64_t length, int64_t unit) const {
  return length >= contiguity ? divisibility
                              : std::min(divisibility, length * unit);
}

AxisFact AxisFact::meet(const AxisFact &other, int64_t unit) const {
  int64_t length = std::min(contiguity, other.contiguity);
  return {length,
          std::min(getDivisorOfRuns(length, unit),
                   other.getDivisorOfRuns(length, unit)),
          std::min(constancy, other.constancy)};
}

int64_t AxisAnalysis::getUnit(Value value) {
  auto pointer = dyn_cast<triton::PointerType>(getElementTypeOrSelf(value));
  if (!pointer || isa<ShapedType>(pointer.getPointeeType()))
    return 1;
  return getElementBytes(pointer.getPointeeType());
}

/// The transfer functions: a release's if there are `flaws`, else sound ones.
class AxisAnalysis::Rules {
public:
  const AxisFlaws *flaws = nullptr;
  const AxisAnalysis *claims = nullptr;
  Predicate isNonNegative;
  AxisAnalysis result;

  void solve(Operation *root) {
    SmallVector<std::pair<Value, SmallVector<Value>>, 0> values;
    for (Region &region : root->getRegions())
      collect(region, values);
    // Where control flow meets, facts only weaken, so this ends.
    for (bool changed = true; changed;) {
      changed = false;
      for (auto &[value, incoming] : values) {
        AxisFacts facts =
            incoming.empty() ? derive(value) : meetIncoming(value, incoming);
        changed |= facts != result.get(value);
        result.known[value] = std::move(facts);
      }
    }
  }

private:
  /// Lists values with what flows into them, definitions before their uses.
  void collect(Region &region,
               SmallVectorImpl<std::pair<Value, SmallVector<Value>>> &values) {
    for (Block &block : region) {
      for (Value argument : block.getArguments())
        values.emplace_back(argument, getIncoming(argument));
      for (Operation &op : block) {
        for (Region &nested : op.getRegions())
          collect(nested, values);
        for (Value each : op.getResults())
          values.emplace_back(each, getIncomingInFunction(each));
      }
    }
  }

  bool has(bool AxisFlaws::*flaw) const { return flaws && flaws->*flaw; }

  /// A scalar operand of an op on blocks counts as a splat.
  AxisFact get(Value value, size_t dim) const {
    AxisFacts facts = result.get(value);
    if (getShape(value).empty())
      return {1, facts[0].divisibility, kMostDivisor};
    return facts[dim];
  }

  AxisFact meet(AxisFact a, AxisFact b, int64_t unit) const {
    AxisFact both = a.meet(b, unit);
    if (has(&AxisFlaws::inMeets))
      both.divisibility = std::min(a.divisibility, b.divisibility);
    return both;
  }

  AxisFacts meetIncoming(Value value, ArrayRef<Value> incoming) const {
    AxisFacts facts = result.get(value);
    for (Value each : incoming) {
      AxisFacts other = result.get(each);
      if (facts.empty())
        facts = other;
      for (auto [mine, theirs] : llvm::zip(facts, other))
        mine = meet(mine, theirs, getUnit(value));
    }
    return facts;
  }

  AxisFacts derive(Value value) const {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return deriveArgument(argument);
    Operation *op = value.getDefiningOp();
    auto isPending = [&](Value each) { return result.get(each).empty(); };
    if (isNamed(op, "ub.poison"))
      return {};
    AxisFacts facts(countFacts(value));
    if (llvm::any_of(op->getOperands(), isPending)) {
      // What is made from poison is poison, unless the op chooses or reads.
      if (isa<arith::SelectOp>(op) && !isPending(op->getOperand(0)))
        return result.get(op->getOperand(isPending(op->getOperand(1)) ? 2 : 1));
      return isPure(op) ? AxisFacts() : facts;
    }
    for (auto [dim, fact] : llvm::enumerate(facts)) {
      fact = applyHints(value, dim, deriveAlong(op, dim));
      fact.contiguity = std::min(fact.contiguity, getExtent(value, dim));
      fact.constancy = std::min(fact.constancy, getExtent(value, dim));
      fact.divisibility = std::min(fact.divisibility, kMostDivisor);
    }
    return facts;
  }

  AxisFacts deriveArgument(BlockArgument argument) const {
    AxisFacts facts(countFacts(argument));
    if (scf::ForOp loop = getLoopOfCounter(argument)) {
      facts[0].divisibility = kMostDivisor;
      for (Value each : {loop.getLowerBound(), loop.getStep()})
        for (const AxisFact &fact : result.get(each))
          facts[0] = facts[0].meet(fact);
      return facts;
    }
    Block *block = argument.getOwner();
    auto function = dyn_cast<triton::FuncOp>(block->getParentOp());
    if (function && block->isEntryBlock() && getShape(argument).empty())
      facts[0].divisibility =
          readAxisHint(
              function.getArgAttr(argument.getArgNumber(), "tt.divisibility"),
              0)
              .value_or(1);
    return facts;
  }

  AxisFact applyHints(Value value, size_t dim, AxisFact fact) const {
    auto hint = [&](StringRef name) {
      return readAxisHint(value.getDefiningOp()->getDiscardableAttr(name), dim);
    };
    fact.constancy = hint("tt.constancy").value_or(fact.constancy);
    if (std::optional<int64_t> length = hint("tt.contiguity")) {
      if (!flaws)
        fact.divisibility = fact.getDivisorOfRuns(*length, getUnit(value));
      fact.contiguity = *length;
    }
    if (std::optional<int64_t> divisor = hint("tt.divisibility")) {
      fact.divisibility = *divisor;
      if (AxisFacts seen = claims ? claims->get(value) : AxisFacts();
          !seen.empty()) {
        AxisFact meant{seen[dim].contiguity, *divisor, 1};
        fact.contiguity = std::min(fact.contiguity, meant.contiguity);
        fact.divisibility =
            meant.getDivisorOfRuns(fact.contiguity, getUnit(value));
      }
    }
    return fact;
  }

  AxisFact deriveAlong(Operation *op, size_t dim) const {
    if (op->getNumResults() != 1)
      return {};
    Value value = op->getResult(0);
    if (isa<arith::ConstantOp>(op)) {
      std::optional<APInt> constant = getIntegerConstant(value);
      if (!constant)
        return {};
      return {1, getPowerOfTwoIn(constant->sextOrTrunc(64).getSExtValue()),
              kMostDivisor};
    }
    if (auto range = dyn_cast<triton::MakeRangeOp>(op))
      return {getExtent(value, 0), getPowerOfTwoIn(int32_t(range.getStart()))};
    if (auto load = dyn_cast<triton::LoadOp>(op))
      return deriveLoad(load, dim);
    if (auto select = dyn_cast<arith::SelectOp>(op))
      return deriveSelect(select, dim);
    if (op->getNumOperands() == 1)
      return deriveUnary(op, dim);
    if (op->getNumOperands() == 2 && op->hasTrait<OpTrait::Elementwise>())
      return deriveBinary(op, dim);
    return {};
  }

  AxisFact deriveLoad(triton::LoadOp load, size_t dim) const {
    if (getShape(load.getPtr()) != getShape(load))
      return {};
    AxisFact fact{1, 1, kMostDivisor};
    for (Value operand : load->getOperands())
      if (!getUniformConstant(operand))
        fact.constancy = std::min(fact.constancy, get(operand, dim).constancy);
    return fact;
  }

  AxisFact deriveSelect(arith::SelectOp select, size_t dim) const {
    int64_t unit = getUnit(select);
    AxisFact fact = meet(get(select.getTrueValue(), dim),
                         get(select.getFalseValue(), dim), unit);
    int64_t agreeing = get(select.getCondition(), dim).constancy;
    if (!has(&AxisFlaws::inSelects))
      fact.divisibility = fact.getDivisorOfRuns(agreeing, unit);
    fact.contiguity = std::min(fact.contiguity, agreeing);
    fact.constancy = std::min(fact.constancy, agreeing);
    return fact;
  }

  /// A divisor of every element of `value`.
  int64_t getCommonDivisor(Value value) const {
    int64_t most = 1, least = kMostDivisor;
    for (const AxisFact &fact : result.get(value)) {
      int64_t divisor = fact.getDivisorOfRuns(1, getUnit(value));
      most = std::max(most, divisor);
      least = std::min(least, divisor);
    }
    return flaws ? least : most;
  }

  /// Runs that cannot wrap at any width, since they are aligned.
  static AxisFact keepAlignedRuns(AxisFact fact) {
    fact.contiguity = std::min(fact.contiguity, fact.divisibility);
    return fact;
  }

  AxisFact deriveUnary(Operation *op, size_t dim) const {
    Value source = op->getOperand(0), value = op->getResult(0);
    if (isa<triton::SplatOp>(op) || ttg::isConvertLayout(op))
      return get(source, dim);
    if (isa<triton::BroadcastOp>(op)) {
      AxisFact fact = get(source, dim);
      if (getExtent(source, dim) == 1)
        fact.constancy = kMostDivisor;
      return fact;
    }
    if (auto expand = dyn_cast<triton::ExpandDimsOp>(op)) {
      if (dim == expand.getAxis())
        return {1, getCommonDivisor(source)};
      return get(source, dim - (dim > expand.getAxis()));
    }
    if (auto transpose = dyn_cast<triton::TransOp>(op))
      return get(source, transpose.getOrder()[dim]);
    if (auto reshape = dyn_cast<triton::ReshapeOp>(op))
      return deriveReshape(reshape, dim);
    if (!isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
             triton::BitcastOp>(op))
      return {};

    AxisFact fact = get(source, dim);
    if (flaws)
      return fact;
    if (getUnit(source) != getUnit(value))
      return {1, fact.getDivisorOfRuns(1, getUnit(source)), fact.constancy};
    if (isa<arith::TruncIOp>(op) && getIntegerWidth(value) < 32) {
      int64_t half = int64_t{1} << (getIntegerWidth(value) - 1);
      return {std::min(fact.contiguity, half), fact.getDivisorOfRuns(half),
              fact.constancy};
    }
    bool mayWrap = isa<arith::ExtUIOp>(op) ||
                   (isa<arith::ExtSIOp>(op) && getIntegerWidth(source) < 32);
    return mayWrap ? keepAlignedRuns(fact) : fact;
  }

  /// Extents are powers of two, so a reshape deals out the bits of a position.
  AxisFact deriveReshape(triton::ReshapeOp reshape, size_t dim) const {
    Value source = reshape.getSrc();
    if (has(&AxisFlaws::stopsAtReshape))
      return {};
    struct Bit {
      size_t dim;
      int64_t weight;
    };
    SmallVector<Bit> bits;
    for (size_t each = getShape(source).size(); each-- > 0;)
      for (int64_t weight = 1; weight < getExtent(source, each); weight *= 2)
        bits.push_back({each, weight});
    auto repeats = [&](Bit bit) {
      return bit.weight < get(source, bit.dim).constancy;
    };
    AxisFact fact{1, getCommonDivisor(source)};
    if (!flaws && reshape.getAllowReorder() && !llvm::all_of(bits, repeats))
      return fact;

    ArrayRef<Bit> own = bits;
    for (int64_t extent : getShape(reshape).drop_front(dim + 1))
      own = own.drop_front(llvm::Log2_64(extent));
    own = own.take_front(llvm::Log2_64(getExtent(reshape, dim)));
    fact.constancy = int64_t{1} << own.take_while(repeats).size();
    if (!own.empty() && own[0].weight == 1) {
      AxisFact along = get(source, own[0].dim);
      fact.contiguity = std::min(along.contiguity, getExtent(reshape, dim));
      fact.divisibility =
          along.getDivisorOfRuns(fact.contiguity, getUnit(source));
    }
    return fact;
  }

  AxisFact deriveSum(Operation *op, AxisFact a, AxisFact b) const {
    int64_t unit = getUnit(op->getResult(0));
    bool subtracts = isa<arith::SubIOp>(op);
    int64_t length = std::min(a.contiguity, b.constancy);
    if (!subtracts)
      length = std::max(length, std::min(a.constancy, b.contiguity));
    // Within runs that both have, the steps cancel or come in pairs.
    int64_t shared = std::min(a.contiguity, b.contiguity);
    int64_t leading = std::max(length, shared), step = kMostDivisor;
    if (has(&AxisFlaws::inSums))
      leading = kMostDivisor;
    else if (!subtracts && shared > 1)
      step = 2 * unit;
    return {length,
            std::min({a.getDivisorOfRuns(leading, unit),
                      b.getDivisorOfRuns(leading) * unit, step}),
            std::min(a.constancy, b.constancy)};
  }

  AxisFact deriveBinary(Operation *op, size_t dim) const {
    Value left = op->getOperand(0), right = op->getOperand(1);
    AxisFact a = get(left, dim), b = get(right, dim);
    if (isa<arith::AddIOp, arith::SubIOp, triton::AddPtrOp>(op))
      return deriveSum(op, a, b);
    if (isa<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp>(
            op)) {
      bool mayWrap =
          isa<arith::MinUIOp, arith::MaxUIOp>(op) || getIntegerWidth(left) < 32;
      if (mayWrap && !flaws)
        return keepAlignedRuns(a).meet(keepAlignedRuns(b));
      return meet(a, b, 1);
    }

    int64_t extent = getExtent(left, dim);
    // How far a run stays between two multiples of what is beside it.
    auto getSteady = [&](AxisFact run, AxisFact beside) -> int64_t {
      if (flaws && beside.constancy < extent)
        return 1;
      return std::min({run.contiguity, run.divisibility, beside.constancy,
                       beside.getDivisorOfRuns(1)});
    };
    auto getSteadyDividend = [&]() -> int64_t {
      int64_t steady = getSteady(a, b);
      if (flaws)
        return a.contiguity == extent ? steady : 1;
      bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
      return steady > 1 && isSigned && !isNonNegative(left) ? 1 : steady;
    };
    AxisFact fact{1, 1, std::min(a.constancy, b.constancy)};
    int64_t ofEach = a.getDivisorOfRuns(1);
    std::optional<APInt> constant = getIntegerConstant(right);
    int64_t shift = constant ? constant->getLimitedValue(30) : 0;

    if (isa<arith::MulIOp>(op)) {
      if (constant && constant->isOne())
        return a;
      fact.divisibility = ofEach * b.getDivisorOfRuns(1);
    } else if (isa<arith::DivSIOp, arith::DivUIOp>(op)) {
      if (constant && constant->isOne())
        return a;
      fact.constancy = std::max(fact.constancy, getSteadyDividend());
      if (constant && (flaws || isa<arith::DivSIOp>(op)))
        constant = constant->abs();
      if (constant && constant->isPowerOf2())
        fact.divisibility =
            std::max<int64_t>(1, ofEach >> constant->logBase2());
    } else if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
      fact.contiguity = getSteadyDividend();
      fact.divisibility = flaws ? std::min(a.divisibility, b.divisibility)
                                : std::min(a.getDivisorOfRuns(fact.contiguity),
                                           b.getDivisorOfRuns(1));
    } else if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op)) {
      if (constant && constant->isZero())
        return a;
      if (isa<arith::ShLIOp>(op))
        fact.divisibility =
            flaws && !constant ? a.divisibility : ofEach << shift;
      else if (constant)
        fact.divisibility = std::max<int64_t>(1, ofEach >> shift);
    } else if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
      using Kind = arith::CmpIPredicate;
      Kind kind = compare.getPredicate();
      if (llvm::is_contained({Kind::slt, Kind::ult, Kind::sge, Kind::uge},
                             kind))
        fact.constancy = std::max(fact.constancy, getSteady(a, b));
      else if (kind != Kind::eq && kind != Kind::ne)
        fact.constancy = std::max(fact.constancy, getSteady(b, a));
    } else if (!isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op)) {
      return {};
    }
    return fact;
  }
};

AxisAnalysis AxisAnalysis::predict(Operation *root, const AxisFlaws &flaws) {
  Rules rules;
  rules.flaws = &flaws;
  rules.solve(root);
  return std::move(rules.result);
}

AxisAnalysis AxisAnalysis::prove(Operation *root, const AxisAnalysis &claims,
                                 Predicate isNonNegative) {
  Rules rules;
  rules.claims = &claims;
  rules.isNonNegative = std::move(isNonNegative);
  rules.solve(root);
  return std::move(rules.result);
}
