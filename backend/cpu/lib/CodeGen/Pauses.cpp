//===- Pauses.cpp - The points at which a program can be stopped ----------===//

#include "CodeGen/Pauses.h"

#include "KernelABI.h"
#include "NativeCall.h"
#include "Products/ProductOps.h"

#include "llvm/IR/MDBuilder.h"

namespace graft::cpu {

/// Roughly the work of `op` alone, where one element of a sum takes 1.
static int64_t estimateWork(Operation *op) {
  constexpr int64_t kCallWork = 1024;
  constexpr int64_t kProductsPerUnit = 8;
  int64_t elements = 1;
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    elements = std::max(elements, ShapedType::getNumElements(getShape(type)));
  if (isa<tt::PrintOp>(op))
    return elements * kCallWork;
  if (isNativeCall(op))
    return elements + kCallWork;
  if (auto dot = dyn_cast<tt::DotOp>(op))
    return elements * getShape(dot.getA()).back() / kProductsPerUnit + 1;
  if (isNamed(op, kFactorsOp)) {
    ProductType type = getProductType(op->getOperand(kProduct).getDefiningOp());
    return int64_t{type.height} * type.width * type.depth / kProductsPerUnit;
  }
  return isProductOp(op) ? 1 : elements;
}

/// The work of one run of the regions of `op`, but for the loops in them.
static int64_t estimateOwnWork(Operation *op) {
  int64_t work = 0;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (inner == op)
      return WalkResult::advance();
    work = std::min(work + estimateWork(inner), kFuel);
    return isa<scf::ForOp, scf::WhileOp>(inner) ? WalkResult::skip()
                                                : WalkResult::advance();
  });
  return work;
}

void Pauses::beginProgram() {
  fuel = b.makeVariable(b.getInt64Ty());
  b.write(fuel, b.CreateLoad(b.getInt64Ty(),
                             runtime.getField(offsetof(Program, fuel))));
}

void Pauses::endProgram(tt::FuncOp kernel) {
  Reg left = spend(kernel);
  b.CreateStore(left, runtime.getField(offsetof(Program, fuel)));
  // As a tail call, it makes a short kernel save no registers.
  emitPauseIfSpent(left, kernel,
                   [](llvm::CallInst &call) { call.setTailCall(); });
}

void Pauses::beginTrip(Operation *loop) {
  emitPauseIfSpent(spend(loop), loop, [&](llvm::CallInst &call) {
    // So that LLVM still keeps the loop's small blocks in registers. The kernel
    // writes nothing of the Program that a pause reads.
    call.setMemoryEffects(
        llvm::MemoryEffects::inaccessibleMemOnly() |
        llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Ref));
    call.addFnAttr(llvm::Attribute::WillReturn);
    call.setDoesNotThrow();
    call.addParamAttr(0, llvm::Attribute::ReadNone);
    call.addParamAttr(call.arg_size() - 1,
                      llvm::Attribute::getWithCaptureInfo(
                          b.getContext(), llvm::CaptureInfo::none()));
    b.write(fuel, b.index(kFuel));
  });
}

Reg Pauses::spend(Operation *op) {
  Reg left = b.CreateSub(b.read(fuel), b.index(estimateOwnWork(op)));
  b.write(fuel, left);
  return left;
}

void Pauses::emitPauseIfSpent(Reg left, Operation *op,
                              function_ref<void(llvm::CallInst &)> finish) {
  llvm::BasicBlock *pause = b.makeBlock("pause");
  llvm::BasicBlock *resume = b.makeBlock("resume");
  b.CreateCondBr(b.CreateIsNeg(left), pause, resume,
                 llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  b.SetInsertPoint(pause);
  runtime.call("graft_pause", position.emit(op));
  finish(cast<llvm::CallInst>(pause->back()));
  b.CreateBr(resume);
  b.SetInsertPoint(resume);
}

void Pauses::yield(Operation *op) {
  runtime.call("graft_yield", position.emit(op));
}

} // namespace graft::cpu
