//===- Evidence.cpp - Whether an op reads a position or a hash ------------===//
//
// To widen a hash changes a kernel that was right. So the answer is "position"
// only with evidence, and a warning says where there is none either way.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

Operation *getSpelledRemainder(Operation *op) {
  if (!isa_and_present<SubIOp, XOrIOp>(op))
    return nullptr;
  Operation *rounded = op->getOperand(1).getDefiningOp();
  if (!isa_and_present<MulIOp, ShLIOp>(rounded))
    return nullptr;
  // A fast division takes a few ops: `(umulhi(x, magic) + x) >> shift`.
  SetVector<Value> parts(llvm::from_range, rounded->getOperands());
  for (size_t next = 0; next < parts.size() && next < 12; ++next) {
    Operation *part = parts[next].getDefiningOp();
    if (!part || parts[next] == op->getOperand(0) || !isPure(part))
      continue;
    if (isa<DivSIOp, DivUIOp, ShRSIOp, ShRUIOp, MulhiUIOp>(part) &&
        part->getOperand(0) == op->getOperand(0))
      return part;
    parts.insert_range(part->getOperands());
  }
  return nullptr;
}

/// Whether the kernel expects `value`, which is made by dividing by `divisor`,
/// to be negative at times.
static bool isSignRepaired(Value value, Value divisor) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto hasOperand = [&](auto &&test) {
      return llvm::any_of(user->getOperands(), test);
    };
    if (isa<math::AbsIOp, arith::BitcastOp, triton::BitcastOp>(user))
      return true;
    if (auto mask = dyn_cast<AndIOp>(user))
      return !roundsDown(mask);
    if (auto compare = dyn_cast<CmpIOp>(user);
        compare && compare.getPredicate() <= CmpIPredicate::ne)
      return false;
    if (isa<CmpIOp, MaxSIOp>(user))
      return hasOperand([](Value each) {
        auto bound = dyn_cast_if_present<IntegerAttr>(getUniformConstant(each));
        return bound && (bound.getInt() == 0 || bound.getInt() == -1);
      });
    if (isa<AddIOp>(user))
      return hasOperand([&](Value each) {
        return skipRearrangements(each) == skipRearrangements(divisor);
      });
    if (getSpelledRemainder(user) || isa<RemSIOp>(user))
      return isSignRepaired(user->getResult(0), user->getOperand(1));
    return (isRearrangement(user) || isa<ExtSIOp, DivSIOp, ShRSIOp>(user)) &&
           isSignRepaired(user->getResult(0), divisor);
  });
}

/// Whether the kernel takes both the quotient and the remainder, as it does to
/// turn a flat index into coordinates.
static bool isDecomposed(Value dividend) {
  return llvm::any_of(dividend.getUsers(), llvm::IsaPred<DivSIOp, DivUIOp>) &&
         llvm::any_of(dividend.getUsers(), llvm::IsaPred<RemSIOp, RemUIOp>);
}

Kind Evidence::getWorstKind(Operation *op) const {
  return std::max(natures.getKind(op->getOperands().front()),
                  natures.getKind(op->getOperands().back()));
}

bool Evidence::comparesPositions(Operation *op) const {
  Kind kind = getWorstKind(op);
  auto isEvidence = [&](Value side) {
    // Triton passes a size in 64 bits only if it needs them.
    bool isLargeSize = hasWidth(side, 64) && !isUnsignedOp(op) &&
                       isa<BlockArgument>(skipRearrangements(side));
    return isLargeSize || isNearPosition(side);
  };
  return kind <= Kind::Grid ||
         (kind < Kind::Hash && llvm::any_of(op->getOperands(), isEvidence));
}

bool Evidence::reducesPosition(Operation *op, Purpose purpose) const {
  Operation *quotient = getSpelledRemainder(op);
  Operation *reducer = quotient ? quotient : op;
  Value dividend = reducer->getOperand(0);
  Value divisor = reducer->getOperands().back();
  Kind kind = natures.getKind(dividend), worst = getWorstKind(reducer);
  bool isShift = isa<ShRSIOp, ShRUIOp>(reducer);
  if (isa<MulhiUIOp>(reducer))
    return false;
  // `x << a >> b` takes a field out of `x`.
  if (isShift && kind != Kind::Exact && dividend.getDefiningOp<ShLIOp>() &&
      !positions.contains(dividend))
    return false;
  if (isa<AndIOp>(op))
    return worst <= Kind::Grid;
  if (isa<MinSIOp, MinUIOp, MaxSIOp, MaxUIOp>(op))
    return purpose == Purpose::Bits ? worst <= Kind::Count
           : isUnsignedOp(op)       ? comparesPositions(op)
                                    : worst < Kind::Hash;
  if (worst == Kind::Hash)
    return false;
  if (kind <= Kind::Count || (kind == Kind::Grid && isDecomposed(dividend)))
    return true;
  // As in `tl.cdiv` of a loaded length.
  if (kind == Kind::Grid && !natures.get(dividend).hasProduct &&
      isa<DivSIOp, DivUIOp>(op))
    return true;
  // A signed value that has wrapped is negative half of the time. A kernel that
  // takes no care of that in an index cannot mean it to wrap.
  if (purpose == Purpose::Bits || isUnsignedOp(reducer) ||
      isa<math::AbsIOp>(op) || isSignRepaired(op->getResult(0), divisor))
    return false;
  // A hash keeps only its top bits, so it is shifted far.
  if (isShift)
    return kind == Kind::Grid ||
           (purpose == Purpose::Address && ranges.getRange(divisor)->max < 16);
  return purpose == Purpose::Address || (!quotient && !isa<RemSIOp>(op));
}

bool Evidence::isNearPosition(Value value) const {
  if (natures.getKind(value) > Kind::Grid)
    return false;
  SetVector<Value> terms(llvm::from_range, ValueRange(value));
  for (size_t next = 0; next < terms.size(); ++next) {
    if (positions.contains(terms[next]))
      return true;
    Operation *op = terms[next].getDefiningOp();
    if (isRearrangement(op) || isExtension(op) ||
        isa_and_present<AddIOp, SubIOp>(op))
      for (OpOperand *source : flow.getSources(terms[next]))
        terms.insert(source->get());
  }
  return false;
}

void Evidence::report(Operation *op, Purpose purpose) const {
  if (purpose == Purpose::Bits || isa<AndIOp>(op))
    return;
  bool mayBeNegative = purpose == Purpose::Address &&
                       isa<DivSIOp, RemSIOp>(op) &&
                       !isSignRepaired(op->getResult(0), op->getOperand(1));
  if (getWorstKind(op) == Kind::Hash && !mayBeNegative)
    op->emitRemark("this reads a hash, which wraps at 32 bits as before");
  else
    op->emitWarning("cannot tell whether this reads a hash or a position, so "
                    "it wraps at 32 bits as before; for a position, cast a "
                    "factor to tl.int64");
}

} // namespace graft::widen
