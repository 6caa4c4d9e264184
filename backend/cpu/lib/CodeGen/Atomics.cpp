//===- Atomics.cpp - Atomic accesses --------------------------------------===//

#include "CodeGen/Atomics.h"

#include "CodeGen/Ops.h"
#include "KernelABI.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace graft::cpu {

/// Kernels rely on barriers to order relaxed atomics. Barriers are dropped, so
/// every atomic gets the strongest ordering.
constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;

static Reg asBits(CodeBuilder &b, Reg value) {
  if (value->getType()->isPointerTy())
    return b.CreatePtrToInt(value, b.getInt64Ty());
  return b.CreateBitCast(
      value, b.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
}

static Reg loadAtomically(Kernel &k, llvm::Type *type, Reg pointer) {
  llvm::LoadInst *load = k.b.CreateLoad(type, pointer);
  load->setAtomic(llvm::AtomicOrdering::Acquire);
  return load;
}

static Reg compareAndSwap(CodeBuilder &b, Reg pointer, Reg expected,
                          Reg value) {
  Reg pair =
      b.CreateAtomicCmpXchg(pointer, asBits(b, expected), asBits(b, value),
                            llvm::MaybeAlign(), kOrdering, kOrdering);
  return b.CreateBitOrPointerCast(b.CreateExtractValue(pair, 0),
                                  value->getType());
}

static llvm::AtomicRMWInst::BinOp getIntegerOperation(tt::RMWOp operation) {
  using Rmw = llvm::AtomicRMWInst;
  constexpr Rmw::BinOp kinds[] = {Rmw::And,  Rmw::Or,  Rmw::Xor, Rmw::Add,
                                  Rmw::FAdd, Rmw::Max, Rmw::Min, Rmw::UMax,
                                  Rmw::UMin, Rmw::Xchg};
  return kinds[static_cast<unsigned>(operation) - 1];
}

Reg emitUpdated(CodeBuilder &b, tt::RMWOp operation, Type element, Reg old,
                Reg value) {
  if (!isa<FloatType>(element))
    return llvm::buildAtomicRMWValue(getIntegerOperation(operation), b, old,
                                     value);
  Reg x = widenFloat(b, old, element);
  Reg y = widenFloat(b, value, element);
  Reg result = operation == tt::RMWOp::MAX   ? b.CreateMaxNum(x, y)
               : operation == tt::RMWOp::MIN ? b.CreateMinNum(x, y)
                                             : b.CreateFAdd(x, y);
  return roundFloat(b, result, element);
}

Reg emitAtomicUpdate(CodeBuilder &b, tt::RMWOp operation, Type element,
                     Reg pointer, Reg value) {
  if (!isa<FloatType>(element) || operation == tt::RMWOp::XCHG)
    return b.CreateAtomicRMW(getIntegerOperation(operation), pointer, value,
                             llvm::MaybeAlign(), kOrdering);
  Reg old = nullptr;
  b.emitUntil([&] {
    // A torn guess only makes the swap fail.
    old = b.CreateFreeze(
        b.CreateLoad(value->getType(), pointer, /*isVolatile=*/true));
    Reg seen = compareAndSwap(b, pointer, old,
                              emitUpdated(b, operation, element, old, value));
    return b.CreateICmpEQ(asBits(b, seen), asBits(b, old));
  });
  return old;
}

/// Keeps other threads' queued updates near `pointer` atomic from now on.
static void useStripe(Kernel &k, Reg pointer) {
  auto &b = k.b;
  Reg page = b.CreateUDiv(b.CreatePtrToInt(pointer, b.getInt64Ty()),
                          b.getInt64(kStripeBytes));
  Reg stripe =
      b.CreateURem(b.CreateXor(page, b.CreateUDiv(page, b.getInt64(kStripes))),
                   b.getInt64(kStripes));
  Reg isUsed = b.CreateLoad(
      b.getInt8Ty(),
      b.CreatePtrAdd(k.runtime.getField(offsetof(Program, usesStripe)),
                     stripe));
  b.emitIf(
      b.CreateIsNotNull(isUsed), [] {},
      [&] { k.runtime.call("graft_use_stripe", {stripe}); }, /*isLikely=*/true);
}

static Reg poll(Kernel &k, Operation *op, Reg pointer, Reg expected,
                Reg started, Reg budget) {
  auto &b = k.b;
  Reg isSeen = nullptr;
  b.emitUntil([&] {
    isSeen = b.CreateICmpEQ(loadAtomically(k, expected->getType(), pointer),
                            expected);
    b.emitIf(b.CreateNot(isSeen), [&] { k.pauses.yield(op); });
    if (!budget)
      return isSeen;
    return b.CreateOr(
        isSeen,
        b.CreateICmpUGE(b.CreateSub(k.runtime.readClock(), started), budget));
  });
  return isSeen;
}

void emitAtomic(Kernel &k, Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  if (rmw && emitQueuedUpdate(k, rmw))
    return;
  auto &b = k.b;
  Value pointers = op->getOperand(0);
  Type element = getPointee(op);
  auto wait = dyn_cast<tt::AtomicPollOp>(op);
  Reg budget = wait && wait.getTimeout()
                   ? k.values.scalars.at(wait.getTimeout())
                   : nullptr;
  Reg started = budget ? k.runtime.readClock() : nullptr;

  auto perform = [&](ArrayRef<Reg> x) -> Reg {
    if (!wait && !isa<tt::AtomicLoadOp>(op))
      useStripe(k, x[0]);
    if (rmw)
      return emitAtomicUpdate(b, rmw.getAtomicRmwOp(), element, x[0], x[1]);
    if (isa<tt::AtomicCASOp>(op))
      return compareAndSwap(b, x[0], x[1], x[2]);
    if (isa<tt::AtomicLoadOp>(op))
      return loadAtomically(k, getMemoryType(b, element), x[0]);
    if (wait)
      return toMemory(b, poll(k, op, x[0], x[1], started, budget));
    b.CreateStore(x[1], x[0])->setAtomic(kOrdering);
    return nullptr;
  };
  forEachElement(k, pointers, [&](LaneEvaluator &lanes, const Point &point) {
    auto x = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return toMemory(b, lanes.get(operand, point));
    });
    Value mask = getAccessMask(op);
    Reg isOn = mask ? lanes.get(mask, point) : b.getTrue();
    if (op->getNumResults() == 0) {
      b.emitIf(isOn, [&] { perform(x); });
      return;
    }
    Value result = op->getResult(0);
    llvm::Type *type = getMemoryType(b, result.getType());
    Variable old = b.makeVariable(type);
    b.write(old, llvm::Constant::getNullValue(type));
    b.emitIf(isOn, [&] { b.write(old, perform(x)); });
    defineElement(lanes, result, point,
                  fromMemory(b, b.read(old), result.getType()));
  });
}

} // namespace graft::cpu
