//===- Origins.cpp - Which tensor a pointer came from ---------------------===//
//
// Beside each pointer and integer goes a tag of the same shape, which follows
// it through selections, loops and casts. In falling order, a tag is an
// argument's number, `kLost`, an anchor or `kPlain`. An anchor stands for 64
// bits that came from outside the kernel, and may be an offset or an address.
// Of two that are added, the greater is taken for the address.
//
//===----------------------------------------------------------------------===//

#include "Check/Origins.h"

#include "KernelABI.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "mlir/IR/Matchers.h"

namespace graft::cpu {

using Predicate = arith::CmpIPredicate;

/// It comes from some address, and may now be anywhere.
constexpr int64_t kLost = kOriginComputed;
/// A number that is no address.
constexpr int64_t kPlain = kOriginAnchor - 1;

int32_t findOrigin(Value pointer) {
  SmallVector<BlockArgument> origins = getPointerOrigins(pointer);
  if (llvm::is_contained(origins, BlockArgument()))
    return kOriginComputed;
  if (origins.size() == 1)
    return static_cast<int32_t>(origins.front().getArgNumber());
  return kOriginUnknown;
}

static bool isAddress(Value value) {
  return isa<tt::PointerType, tt::TensorDescType>(getElementTypeOrSelf(value));
}

static Value choose(ImplicitLocOpBuilder &b, Predicate predicate, Value x,
                    Value y, Value yes, Value no) {
  return b.createOrFold<arith::SelectOp>(
      b.createOrFold<arith::CmpIOp>(predicate, x, y), yes, no);
}

Origins::Origins(tt::FuncOp kernel)
    : Companions(IntegerType::get(kernel.getContext(), 64)) {
  threadThroughControlFlow(kernel, /*isEager=*/false);
}

bool Origins::isCarried(Value value) const {
  return isAddress(value) || getElementTypeOrSelf(value).isInteger(64);
}

Value Origins::anchorAt(ImplicitLocOpBuilder &b, Value address) {
  if (isAddress(address))
    address = tt::PtrToIntOp::create(b, getType(address), address);
  Value first = fill(b, address, kOriginAnchor);
  return choose(b, Predicate::ult, address, fill(b, address, kAnchorLimit),
                arith::AddIOp::create(b, first, address), first);
}

Value Origins::computeArithmetic(ImplicitLocOpBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  Value plain = fill(b, result, kPlain);
  Value lost = fill(b, result, kLost);
  Value first = get(op->getOperands().front());
  Value last = get(op->getOperands().back());
  Value greater = b.createOrFold<arith::MaxSIOp>(first, last);
  if (isa<arith::AddIOp>(op))
    return choose(b, Predicate::sge,
                  b.createOrFold<arith::MinSIOp>(first, last), lost, lost,
                  greater);
  if (isa<arith::SubIOp>(op)) {
    // Only two addresses in one tensor differ by a plain number.
    Value difference = choose(b, Predicate::sgt, last, lost, plain, lost);
    return choose(b, Predicate::eq, last, plain, first,
                  choose(b, Predicate::eq, first, last, difference, lost));
  }
  APInt mask;
  bool aligns = isa<arith::AndIOp>(op) &&
                matchPattern(op->getOperand(1), m_ConstantInt(&mask)) &&
                mask.isNegative();
  return aligns ? first : choose(b, Predicate::sge, greater, lost, lost, plain);
}

Value Origins::compute(ImplicitLocOpBuilder &b, Value value) {
  Operation *op = value.getDefiningOp();
  bool isParameter =
      !op && isa<tt::FuncOp>(value.getParentBlock()->getParentOp());
  if (isParameter && isAddress(value))
    return fill(b, value, cast<BlockArgument>(value).getArgNumber());
  if (isa_and_present<tt::IntToPtrOp>(op)) {
    Value tag = get(op->getOperand(0));
    return choose(b, Predicate::eq, tag, fill(b, value, kPlain),
                  fill(b, value, kLost), tag);
  }
  if (isa_and_present<tt::PtrToIntOp>(op) ||
      (isAddress(value) &&
       isa_and_present<tt::AddPtrOp, tt::BitcastOp, UnrealizedConversionCastOp>(
           op)))
    return get(op->getOperand(0));
  if (rearranges(op))
    return rearrange(b, value);
  if (isCarried(value) && (isParameter || (op && !isMemoryEffectFree(op))) &&
      !isa<tt::TensorDescType>(value.getType()))
    return anchorAt(b, value);
  if (isAddress(value))
    return fill(b, value, kLost);
  if (op && isElementwise(op) && !isa<arith::CmpIOp>(op) &&
      llvm::all_of(op->getOperands(), [](Value operand) {
        return getElementTypeOrSelf(operand).isInteger();
      }))
    return computeArithmetic(b, op);
  // A reduction or a scan may give back an address that went into it.
  bool mayBeAddress = isCarried(value) && op && op->getNumRegions() > 0;
  return fill(b, value, mayBeAddress ? kLost : kPlain);
}

} // namespace graft::cpu
