//===- OpTraits.cpp - What every stage asks about an op or a block --------===//

#include "OpTraits.h"

#include "Check/CheckOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace graft::cpu {

/// A reduction over so few elements is an elementwise op on slices.
constexpr int64_t kMaxUnrolledAxis = 4;

Value getAccessMask(Operation *op) {
  if (isNamed(op, kAccessOp))
    return op->getOperand(2);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicLoadOp,
            tt::AtomicStoreOp>([](auto access) { return access.getMask(); })
      .Default([](Operation *) { return Value(); });
}

std::string getSourceLine(Operation *op) {
  auto file = op->getLoc()->findInstanceOf<FileLineColRange>();
  if (!file)
    return "unknown:0";
  return (file.getFilename().getValue() + ":" + Twine(file.getStartLine()))
      .str();
}

SmallVector<FileLineColRange> getCallChain(Location location) {
  SmallVector<FileLineColRange> chain;
  if (auto call = location->findInstanceOf<CallSiteLoc>()) {
    chain = getCallChain(call.getCallee());
    chain.append(getCallChain(call.getCaller()));
  } else if (auto place = location->findInstanceOf<FileLineColRange>()) {
    chain.push_back(place);
  }
  return chain;
}

bool isElementwise(Operation *op) {
  if (isa<tt::ExternElementwiseOp>(op))
    return op->getNumOperands() > 0;
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         isMemoryEffectFree(op);
}

bool isVectorizable(Region &region) {
  return region.hasOneBlock() &&
         llvm::all_of(region.front().without_terminator(), [](Operation &op) {
           return (isElementwise(&op) || isa<arith::ConstantOp>(op)) &&
                  !isBlock(op.getResult(0));
         });
}

bool isLazy(Operation *op) {
  if (op->getNumResults() == 0 || !isBlock(op->getResult(0)))
    return false;
  if (auto reduce = dyn_cast<tt::ReduceOp>(op))
    return getShape(reduce.getSrcs()[0])[reduce.getAxis()] <=
               kMaxUnrolledAxis &&
           isVectorizable(reduce.getCombineOp());
  return isElementwise(op) ||
         isa<arith::ConstantOp, ub::PoisonOp, tt::MakeRangeOp, tt::SplatOp,
             tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp, tt::TransOp,
             tt::JoinOp, tt::SplitOp, tt::CatOp, tt::GatherOp, tt::LoadOp>(op);
}

static bool isFreeToTranspose(Value value, unsigned budget) {
  Operation *op = value.getDefiningOp();
  if (llvm::count_if(getShape(value), [](int64_t n) { return n > 1; }) < 2)
    return true;
  if (!op || budget == 0)
    return false;
  return (isElementwise(op) ||
          isa<arith::ConstantOp, tt::SplatOp, tt::BroadcastOp, tt::TransOp>(
              op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isFreeToTranspose(operand, budget - !isa<tt::TransOp>(op));
         });
}

bool isFreeToTranspose(Value value) { return isFreeToTranspose(value, 6); }

bool isTileTranspose(Operation *op) {
  auto trans = dyn_cast<tt::TransOp>(op);
  if (!trans || isFreeToTranspose(trans))
    return false;
  ArrayRef<int64_t> from = getShape(trans.getSrc());
  unsigned across = trans.getOrder()[getInnerDim(getShape(trans))];
  unsigned along = getInnerDim(from);
  return across != along && std::min(from[across], from[along]) >= 4;
}

unsigned getCost(Operation *op) {
  if (isa<arith::ConstantOp, ub::PoisonOp, tt::SplatOp, tt::BroadcastOp,
          tt::ExpandDimsOp, tt::ReshapeOp, tt::TransOp, tt::BitcastOp,
          arith::BitcastOp, tt::MakeRangeOp>(op))
    return 0;
  if (isa<math::AbsFOp, math::AbsIOp, math::FmaOp>(op))
    return 1;
  if (isa<math::MathDialect>(op->getDialect()) ||
      isa<tt::ExternElementwiseOp, arith::RemFOp, tt::GatherOp>(op))
    return 20;
  if (isa<arith::DivFOp, tt::PreciseDivFOp, tt::ApproxDivFOp, tt::PreciseSqrtOp,
          arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          tt::MulhiUIOp, tt::JoinOp, tt::CatOp, tt::ReduceOp>(op))
    return 6;
  auto narrow = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (narrow && narrow.getWidth() < 32 && !isa<tt::LoadOp, arith::SelectOp>(op))
    return 6;
  return 1;
}

} // namespace graft::cpu
