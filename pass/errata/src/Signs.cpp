//===- Signs.cpp - Which integers are never negative ----------------------===//

#include "Erratum.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"

namespace errata {

/// A constant of this many bits is no size of a block, but may be that of a
/// hash, which overflows on purpose.
static constexpr unsigned kBitsOfHashFactor = 20;

static std::optional<int64_t> getConstant(Value value) {
  APInt bits;
  return matchPattern(value, m_ConstantInt(&bits)) ? bits.trySExtValue()
                                                   : std::nullopt;
}

/// Whether `op` is `(n + size - 1) // size`, as `tl.cdiv` writes it.
static bool isRoundedUp(arith::DivSIOp op) {
  graft::IndexAnalysis analysis;
  graft::IndexExpr rest = analysis.getIndex(op.getLhs()).expr -
                          analysis.getIndex(op.getRhs()).expr +
                          graft::IndexExpr(1);
  return llvm::all_of(rest.getTerms(), [](const graft::IndexExpr::Term &term) {
    return !term.factors.empty() && term.coefficient > 0;
  });
}

/// Whether `value` counts tiles: all of them, those of a group, or those that
/// are left, as in `tl.swizzle2d`.
static bool countsTiles(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto division = dyn_cast_if_present<arith::DivSIOp>(op))
    return isRoundedUp(division);
  if (isa_and_present<arith::ExtSIOp, arith::SubIOp, tt::SplatOp>(op))
    return countsTiles(op->getOperand(0));
  if (isa_and_present<arith::MulIOp, arith::MinSIOp>(op))
    return llvm::all_of(op->getOperands(), countsTiles);
  return isa_and_present<tt::GetNumProgramsOp>(op) ||
         getConstant(value).value_or(0) > 0;
}

/// Whether `op` is taken to wrap unless it is shown not to.
static bool isProneToWrap(Operation *op) {
  if (!isa<arith::TruncIOp, arith::AddIOp, arith::MulIOp, arith::ShLIOp>(op))
    return false;
  unsigned width = elementOf(op->getResult(0)).getIntOrFloatBitWidth();
  if (width <= 16 || isa<arith::TruncIOp>(op))
    return width == 8 || width == 16;
  unsigned bits =
      isa<arith::AddIOp>(op) ? width - 2 : width - 32 + kBitsOfHashFactor;
  int64_t least = isa<arith::ShLIOp>(op) ? bits : int64_t{1} << bits;
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return getConstant(operand).value_or(0) >= least;
  });
}

/// Whether `value` is made from a result that may have wrapped.
static bool mayHaveWrapped(Value value, ModuleOp module) {
  std::optional<graft::RangeAnalysis> certain;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value each = sources[next];
    sources.insert_range(graft::getIncomingInFunction(each));
    Operation *op = each.getDefiningOp();
    if (!op || !isPure(op) || isa<arith::ExtUIOp>(op))
      continue;
    sources.insert_range(op->getOperands());
    if (!isProneToWrap(op))
      continue;
    if (!certain)
      certain.emplace(module);
    if (!certain->isNonNegative(each))
      return true;
  }
  return false;
}

/// Whether `value` numbers a program, or the tiles that it takes in turn.
static bool numbersPrograms(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    sources.insert_range(graft::getIncomingInFunction(sources[next]));
    if (auto loop = scf::getForInductionVarOwner(sources[next]))
      sources.insert(loop.getLowerBound());
    Operation *op = sources[next].getDefiningOp();
    if (isa_and_present<tt::GetProgramIdOp>(op))
      return true;
    if (op && isPure(op))
      sources.insert_range(op->getOperands());
  }
  return false;
}

bool Search::isNonNegative(Value value) {
  if (!ranges)
    ranges = std::make_unique<graft::RangeAnalysis>(
        module, graft::RangeAssumptions{/*noOverflow=*/true});
  return ranges->isNonNegative(value) && !mayHaveWrapped(value, module);
}

bool Search::isNonNegativeInTiles(Value value) {
  if (!tileRanges) {
    graft::RangeAssumptions assumed{/*noOverflow=*/true};
    for (auto division : all<arith::DivSIOp>())
      if (countsTiles(division.getRhs()) && numbersPrograms(division.getLhs()))
        assumed.given[division.getRhs()] = {1, INT64_MAX};
    tileRanges = std::make_unique<graft::RangeAnalysis>(module, assumed);
  }
  return tileRanges->isNonNegative(value) && !mayHaveWrapped(value, module);
}

} // namespace errata
