//===- Effects.cpp - What ops do to memory, and in which order ------------===//

#include "Effects.h"

#include "graft/Analysis/IndexAnalysis.h"

namespace errata {

bool hasOpaqueEffect(Operation *op) {
  if (isa<tt::AssumeOp, tt::AssertOp, tt::PrintOp,
          tt::GridDependencyLaunchDependentsOp>(op) ||
      op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return false;
  auto known = dyn_cast<MemoryEffectOpInterface>(op);
  if (!known)
    return true;
  SmallVector<MemoryEffects::EffectInstance> effects;
  known.getEffects(effects);
  return llvm::any_of(effects, [](const MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect()) && !effect.getValue();
  });
}

bool mayChangeMemory(Operation *op) {
  return holds(*op, [](Operation *each) {
    return hasOpaqueEffect(each) ||
           llvm::any_of(each->getOperands(), [&](Value operand) {
             return hasEffect<MemoryEffects::Write>(each, operand);
           });
  });
}

bool maySignal(Operation *op) {
  if (!isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op))
    return false;
  auto order = op->getAttrOfType<tt::MemSemanticAttr>("sem").getValue();
  // The front end makes a float's maximum out of its bits.
  Value pointer = op->getOperand(0);
  while (isa_and_present<tt::BitcastOp, tt::SplatOp, tt::BroadcastOp>(
      pointer.getDefiningOp()))
    pointer = pointer.getDefiningOp()->getOperand(0);
  bool accumulates =
      op->use_empty() && order == tt::MemSemantic::ACQUIRE_RELEASE &&
      isa<FloatType>(
          cast<tt::PointerType>(elementOf(pointer)).getPointeeType());
  return order != tt::MemSemantic::RELAXED && !accumulates;
}

bool isRunByAllThreads(Operation *op) {
  while (isa<scf::SCFDialect>(op->getParentOp()->getDialect()))
    op = op->getParentOp();
  return isa<tt::FuncOp>(op->getParentOp());
}

bool shareOrigin(Value first, Value second) {
  SmallVector<BlockArgument> origins = graft::getPointerOrigins(first);
  return llvm::any_of(
      graft::getPointerOrigins(second),
      [&](BlockArgument each) { return llvm::is_contained(origins, each); });
}

bool precedes(Operation *first, Operation *second) {
  for (Operation *op = first; op->getBlock(); op = op->getParentOp()) {
    if (isa<tt::FuncOp>(op))
      return false;
    Operation *other = op->getParentRegion()->findAncestorOpInRegion(*second);
    if (!other)
      continue;
    if (other->getBlock() != op->getBlock())
      return op->getBlock()->isReachable(other->getBlock());
    // They are in two regions of one op, of which only a `while` runs both.
    if (other == op)
      return op != first && op != second && isa<scf::WhileOp>(op);
    return op->isBeforeInBlock(other);
  }
  return false;
}

llvm::SetVector<Operation *> getSlice(ValueRange values, Operation *scope) {
  llvm::SetVector<Operation *> slice;
  auto need = [&](ValueRange needed) {
    for (Value value : needed)
      if (Operation *op = value.getDefiningOp();
          op && scope->isProperAncestor(op))
        slice.insert(op);
  };
  need(values);
  for (size_t next = 0; next < slice.size(); ++next)
    slice[next]->walk([&](Operation *op) { need(op->getOperands()); });
  return slice;
}

Value createOpaqueFalse(ImplicitLocOpBuilder &b) {
  Value id = tt::GetProgramIdOp::create(b, b.getI32Type(), tt::ProgramIDDim::X);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, id,
                               createInteger(b, id.getType(), 0));
}

void pretendToStore(ImplicitLocOpBuilder &b, Value value) {
  auto shaped = [&](Type element) {
    return withElement(value.getType(), element);
  };
  if (isa<tt::PointerType>(elementOf(value)))
    value = tt::PtrToIntOp::create(b, shaped(b.getI64Type()), value);
  else if (elementOf(value).isInteger(1))
    value = arith::ExtUIOp::create(b, shaped(b.getI8Type()), value);
  else if (!elementOf(value).isIntOrFloat())
    return;
  Value never = createOpaqueFalse(b);
  if (!getShape(value).empty())
    never = tt::SplatOp::create(b, shaped(b.getI1Type()), never);
  Value nowhere = tt::IntToPtrOp::create(
      b, shaped(tt::PointerType::get(elementOf(value), 1)),
      createInteger(b, shaped(b.getI64Type()), 0));
  tt::StoreOp::create(b, nowhere, value, never, tt::CacheModifier::NONE,
                      tt::EvictionPolicy::NORMAL);
}

} // namespace errata
