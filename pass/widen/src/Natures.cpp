//===- Natures.cpp - Tells positions from hashes --------------------------===//
//
// `(a * b) % n` must not wrap if it finds a column, and must if it finds a
// bucket. Only the making of `a * b` can tell which is meant.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;

namespace graft::widen {

static constexpr uint64_t kLargestBlock = 1 << 16, kLargestGroup = 16;
/// No common size is odd and this large, and nearly every hash's factor is.
static constexpr uint64_t kLeastHashFactor = 1 << 20;

bool roundsDown(AndIOp op) {
  return llvm::any_of(op->getOperands(), [](Value mask) {
    auto bits = dyn_cast_if_present<IntegerAttr>(getUniformConstant(mask));
    return bits && bits.getValue().isNegative();
  });
}

/// Whether `op` is one of those that make an index of a hash.
static bool isReduction(Operation *op) {
  if (auto mask = dyn_cast<AndIOp>(op))
    return !roundsDown(mask);
  return readsHighBits(op) && !isa<MinSIOp, MinUIOp, MaxSIOp, MaxUIOp>(op);
}

Natures::Natures(const Flow &flow, const RangeAnalysis &ranges)
    : flow(flow), ranges(ranges) {
  update({});
}

bool Natures::mayOverflow(Operation *op) const {
  if (!isa<AddIOp, SubIOp, MulIOp, ShLIOp>(op) ||
      !hasWidth(op->getResult(0), 32))
    return false;
  Interval left = *ranges.getRange(op->getOperand(0));
  Interval right = *ranges.getRange(op->getOperand(1));
  if (isa<ShLIOp>(op))
    right = {1, int64_t{1} << std::clamp<int64_t>(right.max, 0, 32)};
  for (int64_t a : {left.min, left.max})
    for (int64_t b : {right.min, right.max})
      if (!llvm::isInt<32>(isa<AddIOp>(op)   ? a + b
                           : isa<SubIOp>(op) ? a - b
                                             : a * b))
        return true;
  return false;
}

Kind Natures::inferProduct(Operation *op, Nature operands) const {
  std::optional<uint64_t> factor;
  for (OpOperand &use : op->getOpOperands()) {
    Interval range = *ranges.getRange(use.get());
    if (range.min != range.max)
      continue;
    if (isa<MulIOp>(op))
      factor = llvm::AbsoluteValue(range.min);
    else if (use.getOperandNumber() == 1)
      factor = uint64_t{1} << (range.min & 63);
  }
  if (factor && *factor % 2 && *factor >= kLeastHashFactor)
    return Kind::Hash;
  if (operands.hasData)
    return Kind::Mixed;
  // A block's size scales one scalar. `(h << 5) + h` is more likely a hash.
  bool isFirst = !operands.hasLanes && !operands.hasProduct;
  if (factor && llvm::isPowerOf2_64(*factor) &&
      *factor <= (isFirst ? kLargestBlock : kLargestGroup))
    return Kind::Count;
  return operands.hasLanes ? Kind::Strided : Kind::Grid;
}

Kind Natures::inferSum(Operation *op, Nature operands) const {
  if (operands.hasData)
    return std::max(operands.kind, Kind::Grid);
  auto addsLanes = [&](Value term) {
    return get(term).hasLanes && getKind(term) < Kind::Strided;
  };
  if (operands.kind == Kind::Strided &&
      llvm::any_of(op->getOperands(), addsLanes))
    return Kind::Grid;
  return std::max(operands.kind, Kind::Count);
}

Nature Natures::infer(Value value) const {
  Operation *op = value.getDefiningOp();
  ArrayRef<OpOperand *> sources = flow.getSources(value);
  Nature nature;
  if (sources.empty()) {
    nature.hasLanes = isa_and_present<triton::MakeRangeOp>(op);
    nature.hasData =
        op && !isa<ConstantOp, ub::PoisonOp, triton::MakeRangeOp,
                   triton::GetProgramIdOp, triton::GetNumProgramsOp>(op);
    return nature;
  }
  for (OpOperand *source : sources) {
    Nature part = get(source->get());
    nature.kind = std::max(nature.kind, part.kind);
    nature.hasData |= part.hasData;
    nature.hasLanes |= part.hasLanes;
    nature.hasProduct |= part.hasProduct;
  }
  // A counter's last step may overflow.
  if (auto loop = scf::getForInductionVarOwner(value);
      loop && hasWidth(value, 32) &&
      !llvm::isInt<32>(ranges.getRange(loop.getUpperBound())->max - 1 +
                       ranges.getRange(loop.getStep())->max))
    nature.kind = std::max(nature.kind, Kind::Count);
  if (!op || (nature.kind == Kind::Exact && !mayOverflow(op)))
    return nature;

  if (isa<MulIOp, ShLIOp>(op)) {
    nature.kind = std::max(nature.kind, inferProduct(op, nature));
    nature.hasProduct = true;
  } else if (isa<AddIOp, SubIOp>(op)) {
    nature.kind = inferSum(op, nature);
  } else if (isa<XOrIOp>(op) &&
             llvm::none_of(op->getOperands(), getUniformConstant)) {
    nature.kind = nature.kind > Kind::Count ? Kind::Hash : Kind::Mixed;
  } else if (isReduction(op)) {
    // Whatever it was, it is an index now.
    nature.hasData |= nature.kind > Kind::Grid;
    nature.kind = Kind::Count;
  }
  return nature;
}

void Natures::update(const SetVector<Value> &positions) {
  natures.clear();
  // Whether a sum has lanes must be known before its kind, which only rises.
  for (bool findsKinds : {false, true}) {
    for (bool changed = true; changed;) {
      changed = false;
      for (Value value : flow.getValues()) {
        Nature before = get(value), after = infer(value);
        if (positions.contains(value))
          after = {Kind::Count, false, after.hasLanes, after.hasProduct};
        after.kind = findsKinds ? std::max(after.kind, before.kind) : Kind{};
        changed |= after.kind != before.kind ||
                   after.hasData != before.hasData ||
                   after.hasLanes != before.hasLanes ||
                   after.hasProduct != before.hasProduct;
        natures[value] = after;
      }
    }
  }
}

} // namespace graft::widen
