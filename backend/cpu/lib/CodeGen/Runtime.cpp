//===- Runtime.cpp - What a kernel asks of the launcher -------------------===//

#include "CodeGen/Runtime.h"

#include "CodeGen/Types.h"
#include "KernelABI.h"
#include "NativeCall.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

namespace graft::cpu {

llvm::Function &Runtime::declareEntry(llvm::Module &module) {
  llvm::LLVMContext &context = module.getContext();
  llvm::Type *pointer = llvm::PointerType::getUnqual(context);
  llvm::Function *function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                              {pointer, pointer}, false),
      llvm::Function::ExternalLinkage, kEntrySymbol, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  return *function;
}

Runtime::Runtime(CodeBuilder &b, tt::FuncOp source)
    : b(b), program(b.getFunction().getArg(1)),
      scratchBase(loadPointer(offsetof(Program, scratch), "scratch")) {
  WalkResult calls = source.walk(
      [](Operation *op) { return WalkResult(failure(isNativeCall(op))); });
  if (calls.wasInterrupted()) {
    movingScratchBase = b.makeVariable(b.getPtrTy());
    b.write(movingScratchBase, scratchBase);
    return;
  }
  // This emits nothing. It tells LLVM that no tensor overlaps scratch memory,
  // so that a loop can keep a small block in registers.
  llvm::CallInst *own = b.CreateCall(
      llvm::InlineAsm::get(
          llvm::FunctionType::get(b.getPtrTy(), {b.getPtrTy()}, false), "",
          "=r,0", /*hasSideEffects=*/false),
      {scratchBase});
  own->addRetAttr(llvm::Attribute::NoAlias);
  own->setDoesNotAccessMemory();
  own->setDoesNotThrow();
  own->addFnAttr(llvm::Attribute::WillReturn);
  scratchBase = own;
}

Reg Runtime::loadPointer(size_t field, StringRef name) {
  return b.CreateLoad(b.getPtrTy(), getField(field), name);
}

Reg Runtime::getArgumentSlot(unsigned number) {
  return b.CreateConstGEP1_64(b.getInt64Ty(), b.getFunction().getArg(0),
                              number);
}

Reg Runtime::getField(size_t offset) {
  return b.CreatePtrAdd(program, b.getInt64(offset));
}

Reg Runtime::getAddress(const Buffer &buffer, Reg element) {
  Reg base =
      movingScratchBase.address ? b.read(movingScratchBase) : scratchBase;
  return b.CreateInBoundsGEP(
      getMemoryType(b, buffer.element),
      b.CreateInBoundsPtrAdd(base, b.index(buffer.offset)), element);
}

Reg Runtime::describe(Operation *op) {
  std::string where = getSourceLine(op);
  Reg &string = strings[where];
  if (!string)
    string = b.CreateGlobalString(where);
  return string;
}

void Runtime::call(StringRef name, ArrayRef<Reg> arguments) {
  SmallVector<Reg> all{program};
  llvm::append_range(all, arguments);
  auto types = llvm::map_to_vector(all, [](Reg r) { return r->getType(); });
  b.CreateCall(b.getFunction().getParent()->getOrInsertFunction(
                   name, llvm::FunctionType::get(b.getVoidTy(), types, false)),
               all);
}

Reg Runtime::callLibrary(Callee callee, llvm::Type *result,
                         ArrayRef<Reg> arguments, int64_t liveScratchBytes) {
  size_t number = llvm::find(callees, callee) - callees.begin();
  if (number == callees.size())
    callees.push_back(callee);
  Reg function = b.CreateLoad(
      b.getPtrTy(),
      b.CreateConstGEP1_64(b.getPtrTy(),
                           loadPointer(offsetof(Program, functions)), number));
  SmallVector<Reg> all{loadPointer(offsetof(Program, caller))};
  llvm::append_range(all, arguments);
  auto types = llvm::map_to_vector(all, [](Reg r) { return r->getType(); });
  b.CreateStore(b.index(liveScratchBytes),
                getField(offsetof(Program, liveScratchBytes)));
  Reg returned = b.CreateCall(llvm::FunctionType::get(result, types, false),
                              function, all);
  b.write(movingScratchBase, loadPointer(offsetof(Program, scratch)));
  return returned;
}

Reg Runtime::readClock() {
  return b.CreateCall(b.getFunction().getParent()->getOrInsertFunction(
      "graft_nanoseconds", llvm::FunctionType::get(b.getInt64Ty(), false)));
}

} // namespace graft::cpu
