//===- Runtime.h - What a kernel asks of the launcher ---------------------===//

#ifndef GRAFT_CPU_CODEGEN_RUNTIME_H
#define GRAFT_CPU_CODEGEN_RUNTIME_H

#include "CodeGen/CodeBuilder.h"

#include "llvm/ADT/StringMap.h"

namespace graft::cpu {

/// Emits the kernel's side of KernelABI.h.
class Runtime {
public:
  /// Declares the kernel's function in `module`.
  static llvm::Function &declareEntry(llvm::Module &module);

  /// `b` must be in the entry block of that function.
  Runtime(CodeBuilder &b, tt::FuncOp source);

  /// The address of the 64-bit slot of the kernel's argument `number`.
  Reg getArgumentSlot(unsigned number);
  /// The address of the field at `offset` in the Program.
  Reg getField(size_t offset);
  /// The address of an element of `buffer`, counted from its first.
  Reg getAddress(const Buffer &buffer, Reg element);
  /// The "file:line" of `op`, as a C string.
  Reg describe(Operation *op);
  /// Calls a function that returns nothing and takes the Program first.
  void call(StringRef name, ArrayRef<Reg> arguments);
  /// A library and a function of it.
  using Callee = std::pair<StringRef, StringRef>;
  /// Calls a function that takes the Caller first. It may fork the program.
  Reg callLibrary(Callee callee, llvm::Type *result, ArrayRef<Reg> arguments,
                  int64_t liveScratchBytes);
  ArrayRef<Callee> getCallees() const { return callees; }
  /// The time in nanoseconds.
  Reg readClock();

private:
  Reg loadPointer(size_t field, StringRef name = "");

  CodeBuilder &b;
  Reg program;
  Reg scratchBase;
  /// Takes the place of `scratchBase` in a kernel that may fork.
  Variable movingScratchBase;
  SmallVector<Callee> callees;
  llvm::StringMap<Reg> strings;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_RUNTIME_H
