//===- Sums.cpp - Atomic additions that wait for the end of the launch ----===//

#include "CodeGen/Sums.h"

#include "KernelABI.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace graft::cpu {

static bool isBlindAdd(Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  return rmw && op->use_empty() &&
         llvm::is_contained({tt::RMWOp::ADD, tt::RMWOp::FADD},
                            rmw.getAtomicRmwOp());
}

/// Whether `op` may let one program wait for another or learn of it.
static bool synchronises(Operation *op) {
  auto load = dyn_cast<tt::LoadOp>(op);
  return (load && load.getIsVolatile()) ||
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
             !isBlindAdd(nested);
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

bool canDefer(const Kernel &k, tt::AtomicRMWOp op) {
  return !k.options.check && !k.options.general && isBlindAdd(op) &&
         getElementBytes(op.getType()) >= 4 &&
         !holds(*op->getParentOfType<tt::FuncOp>(), synchronises) &&
         !isFollowedByAccess(op);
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
  auto getField = [&](size_t field) {
    return b.CreatePtrAdd(k.program, b.getInt64(field));
  };
  Reg slot = b.CreateGEP(b.getInt64Ty(), getField(offsetof(Program, sumKeys)),
                         b.CreateUDiv(offset, b.getInt64(kSumPageBytes)));
  auto readKey = [&] { return b.CreateLoad(b.getInt64Ty(), slot); };
  k.emitIf(
      b.CreateIsNotNull(readKey()), [] {},
      [&] { k.callRuntime("graft_claim_page", {key}); }, /*isLikely=*/true);
  k.emitIf(
      b.CreateICmpEQ(readKey(), key),
      [&] {
        Reg total = b.CreatePtrAdd(
            b.CreateLoad(b.getPtrTy(), getField(offsetof(Program, sums))),
            offset);
        Reg old = b.CreateAlignedLoad(type, total, llvm::Align(bytes));
        b.CreateAlignedStore(isFloat ? b.CreateFAdd(old, value)
                                     : b.CreateAdd(old, value),
                             total, llvm::Align(bytes));
      },
      addNow);
}

} // namespace graft::cpu
