//===- Atomics.cpp - Atomic accesses --------------------------------------===//

#include "CodeGen/Gather.h"
#include "CodeGen/Ops.h"
#include "CodeGen/Sums.h"

#include "KernelABI.h"

namespace graft::cpu {

/// Kernels rely on barriers to order relaxed atomics. Barriers are dropped, so
/// every atomic gets the strongest ordering.
constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;

static Reg asBits(Kernel &k, Reg value) {
  auto &b = k.b;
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

static Reg compareAndSwap(Kernel &k, Reg pointer, Reg expected, Reg value) {
  auto &b = k.b;
  Reg pair =
      b.CreateAtomicCmpXchg(pointer, asBits(k, expected), asBits(k, value),
                            llvm::MaybeAlign(), kOrdering, kOrdering);
  return b.CreateBitOrPointerCast(b.CreateExtractValue(pair, 0),
                                  value->getType());
}

static Reg updateFloat(Kernel &k, tt::AtomicRMWOp op, Reg pointer, Reg value) {
  auto &b = k.b;
  Type type = getElementTypeOrSelf(op.getType());
  Reg old = nullptr;
  b.emitUntil([&] {
    // A torn guess only makes the swap fail.
    old = b.CreateFreeze(
        b.CreateLoad(value->getType(), pointer, /*isVolatile=*/true));
    Reg x = widenFloat(b, old, type);
    Reg y = widenFloat(b, value, type);
    Reg result = op.getAtomicRmwOp() == tt::RMWOp::MAX   ? b.CreateMaxNum(x, y)
                 : op.getAtomicRmwOp() == tt::RMWOp::MIN ? b.CreateMinNum(x, y)
                                                         : b.CreateFAdd(x, y);
    Reg seen = compareAndSwap(k, pointer, old, roundFloat(b, result, type));
    return b.CreateICmpEQ(asBits(k, seen), asBits(k, old));
  });
  return old;
}

static Reg update(Kernel &k, tt::AtomicRMWOp op, Reg pointer, Reg value) {
  using Rmw = llvm::AtomicRMWInst;
  if (isa<FloatType>(getElementTypeOrSelf(op.getType())) &&
      op.getAtomicRmwOp() != tt::RMWOp::XCHG)
    return updateFloat(k, op, pointer, value);
  constexpr Rmw::BinOp kinds[] = {Rmw::And,  Rmw::Or,  Rmw::Xor, Rmw::Add,
                                  Rmw::FAdd, Rmw::Max, Rmw::Min, Rmw::UMax,
                                  Rmw::UMin, Rmw::Xchg};
  return k.b.CreateAtomicRMW(
      kinds[static_cast<unsigned>(op.getAtomicRmwOp()) - 1], pointer, value,
      llvm::MaybeAlign(), kOrdering);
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

/// Adds to neighbouring floats with one swap for every 16 aligned bytes.
static bool emitWideAdd(Kernel &k, tt::AtomicRMWOp op) {
  constexpr int64_t kSwapBytes = kSumCellBytes;
  auto &b = k.b;
  ArrayRef<int64_t> shape = getShape(op.getPtr());
  int64_t bytes = getElementBytes(op.getType());
  if (op.getAtomicRmwOp() != tt::RMWOp::FADD || !op->use_empty() ||
      k.options.general || !k.machine.hasWideAtomics || shape.empty() ||
      shape[getInnerDim(shape)] * bytes < kSwapBytes)
    return false;
  bool isDeferred = canDefer(k, op);
  auto add = [&](Reg pointer, Reg value) {
    auto addNow = [&] { updateFloat(k, op, pointer, value); };
    isDeferred ? emitDeferredAdd(k, pointer, value, addNow) : addNow();
  };
  Frame frame(k, shape, kSwapBytes / bytes);
  frame.forEachStep([&](const Point &point) {
    LaneEvaluator lanes(k, frame.width);
    Pointers pointers(b, lanes.get(op.getPtr(), point), bytes, frame.width);
    Reg values = lanes.getVector(op.getVal(), point);
    Reg on = op.getMask() ? lanes.getVector(op.getMask(), point) : nullptr;
    Reg first = pointers.get(0);
    Reg isAligned = b.CreateIsNull(
        b.CreateAnd(b.CreatePtrToInt(first, b.getInt64Ty()), kSwapBytes - 1));
    auto addEach = [&] {
      for (unsigned lane = 0; lane < frame.width; ++lane)
        b.emitIf(on ? b.slice(on, lane, 1) : b.getTrue(),
                 [&] { add(pointers.get(lane), b.slice(values, lane, 1)); });
    };
    b.emitIf(
        b.CreateAnd({isAligned, isAllOn(b, on), pointers.areConsecutive()}),
        [&] { add(first, values); }, addEach, /*isLikely=*/true);
  });
  return true;
}

void emitAtomic(Kernel &k, Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  if (rmw && emitWideAdd(k, rmw))
    return;
  bool isDeferred = rmw && canDefer(k, rmw);
  auto &b = k.b;
  Value pointers = op->getOperand(0);
  Type element = getPointee(op);
  auto wait = dyn_cast<tt::AtomicPollOp>(op);
  Reg budget = wait && wait.getTimeout()
                   ? k.values.scalars.at(wait.getTimeout())
                   : nullptr;
  Reg started = budget ? k.runtime.readClock() : nullptr;

  auto perform = [&](ArrayRef<Reg> x) -> Reg {
    if (rmw)
      return update(k, rmw, x[0], x[1]);
    if (isa<tt::AtomicCASOp>(op))
      return compareAndSwap(k, x[0], x[1], x[2]);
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
    if (isDeferred) {
      b.emitIf(isOn,
               [&] { emitDeferredAdd(k, x[0], x[1], [&] { perform(x); }); });
      return;
    }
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
