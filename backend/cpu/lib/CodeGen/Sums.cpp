//===- Sums.cpp - Atomic additions that wait for the end of the launch ----===//

#include "CodeGen/Sums.h"

#include "Check/CheckOps.h"
#include "KernelABI.h"
#include "NativeCall.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace graft::cpu {

/// Whether `op` is an atomic addition of 32 or 64 bits whose result is unused.
static bool isBlindAdd(Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  return rmw && op->use_empty() && getElementBytes(rmw.getType()) >= 4 &&
         llvm::is_contained({tt::RMWOp::ADD, tt::RMWOp::FADD},
                            rmw.getAtomicRmwOp());
}

/// Whether `op` may let one program wait for another or learn of it.
static bool synchronises(Operation *op) {
  auto load = dyn_cast<tt::LoadOp>(op);
  return (load && load.getIsVolatile()) || isNativeCall(op) ||
         (isa<tt::AtomicRMWOp>(op) && !op->use_empty()) ||
         isa<scf::WhileOp, tt::AtomicCASOp, tt::AtomicLoadOp, tt::AtomicPollOp>(
             op);
}

static bool holds(Operation &root, function_ref<bool(Operation *)> predicate) {
  return root
      .walk([&](Operation *op) { return WalkResult(failure(predicate(op))); })
      .wasInterrupted();
}

/// Whether the program may load or store after `op`. Arguments can alias, so
/// the address does not matter.
static bool isFollowedByAccess(Operation *op) {
  auto accesses = [](Operation &root) {
    return holds(root, [](Operation *nested) {
      return !nested->getNumRegions() && !isMemoryEffectFree(nested) &&
             !isBlindAdd(nested) && !isInstrumentation(nested);
    });
  };
  for (; !isa<tt::FuncOp>(op); op = op->getParentOp()) {
    Block *block = op->getBlock();
    if ((isa<LoopLikeOpInterface>(op) && accesses(*op)) ||
        std::any_of(std::next(op->getIterator()), block->end(), accesses) ||
        llvm::any_of(*block->getParent(), [&](Block &other) {
          return block->isReachable(&other) && llvm::any_of(other, accesses);
        }))
      return true;
  }
  return false;
}

bool canDefer(const KernelFacts &k, tt::AtomicRMWOp op) {
  return !k.options.general && isBlindAdd(op) &&
         !holds(*op->getParentOfType<tt::FuncOp>(), synchronises) &&
         !isFollowedByAccess(op);
}

static void enqueue(Kernel &k, Reg sums, Reg offset, Reg value) {
  auto &b = k.b;
  llvm::Type *element = value->getType()->getScalarType();
  llvm::Align align(element->getScalarSizeInBits() / 8);
  Reg cell = b.CreateAnd(offset, ~(kSumCellBytes - 1));
  Reg counter = b.CreatePtrAdd(
      sums, b.CreateAdd(b.CreateUDiv(offset, b.getInt64(kSumCellBytes)),
                        b.getInt64(kSumLengthsOffset)));
  Reg length = b.CreateLoad(b.getInt8Ty(), counter);
  Reg layer =
      b.CreatePtrAdd(sums, b.CreateMul(b.CreateZExt(length, b.getInt64Ty()),
                                       b.getInt64(kSumLayerBytes)));
  if (!value->getType()->isVectorTy())
    b.CreateAlignedStore(b.spread(llvm::ConstantFP::getNegativeZero(element),
                                  kSumCellBytes / align.value()),
                         b.CreatePtrAdd(layer, cell), align);
  b.CreateAlignedStore(value, b.CreatePtrAdd(layer, offset), align);
  length = b.CreateAdd(length, b.getInt8(1));
  b.CreateStore(length, counter);
  b.emitIf(
      b.CreateICmpNE(length, b.getInt8(kSumLayers)), [] {},
      [&] { k.runtime.call("graft_drain_cell", {cell}); }, /*isLikely=*/true);
}

void emitDeferredAdd(Kernel &k, Reg pointer, Reg value,
                     function_ref<void()> addNow) {
  auto &b = k.b;
  llvm::Type *type = value->getType();
  uint64_t bytes = type->getScalarSizeInBits() / 8;
  bool isFloat = type->isFPOrFPVectorTy();
  SumKind kind = isFloat ? (bytes == 4 ? SumKind::F32 : SumKind::F64)
                         : (bytes == 4 ? SumKind::I32 : SumKind::I64);
  Reg address = b.CreatePtrToInt(pointer, b.getInt64Ty());
  Reg key = b.CreateOr(b.CreateAnd(address, ~(kSumPageBytes - bytes)),
                       static_cast<uint64_t>(kind) << kSumKindShift);
  Reg offset = b.CreateAnd(address, kSumPages * kSumPageBytes - 1);
  Reg slot = b.CreateGEP(b.getInt64Ty(),
                         k.runtime.getField(offsetof(Program, sumKeys)),
                         b.CreateUDiv(offset, b.getInt64(kSumPageBytes)));
  auto readKey = [&] { return b.CreateLoad(b.getInt64Ty(), slot); };
  auto claim = [&] {
    // Additions of another kind to this page must not be overtaken.
    Reg held = readKey();
    Reg isSamePage = b.CreateIsNull(
        b.CreateAnd(b.CreateXor(held, key),
                    (uint64_t{1} << kSumKindShift) - kSumPageBytes));
    b.emitIf(b.CreateOr(b.CreateIsNull(held), isSamePage),
             [&] { k.runtime.call("graft_claim_page", {key}); });
  };
  b.emitIf(b.CreateICmpEQ(readKey(), key), [] {}, claim, /*isLikely=*/true);
  b.emitIf(
      b.CreateICmpEQ(readKey(), key),
      [&] {
        Reg sums = b.CreateLoad(b.getPtrTy(),
                                k.runtime.getField(offsetof(Program, sums)));
        if (isFloat)
          return enqueue(k, sums, offset, value);
        Reg total = b.CreatePtrAdd(sums, offset);
        b.CreateStore(b.CreateAdd(b.CreateLoad(type, total), value), total);
      },
      addNow);
}

} // namespace graft::cpu
