//===- Pauses.h - The points at which a program can be stopped ------------===//
//
// A program pays for its work from the thread's `fuel`, at its end and on
// each trip of a loop, and calls the launcher when none is left. That takes one
// subtraction in a register, and needs no timer.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_PAUSES_H
#define GRAFT_CPU_CODEGEN_PAUSES_H

#include "CodeGen/Position.h"
#include "CodeGen/Runtime.h"

namespace graft::cpu {

class Pauses {
public:
  Pauses(CodeBuilder &b, Runtime &runtime, Position &position)
      : b(b), runtime(runtime), position(position) {}

  void beginProgram();
  void endProgram(tt::FuncOp kernel);
  void beginTrip(Operation *loop);
  /// Gives way to other programs, which `op` may be waiting for.
  void yield(Operation *op);

private:
  /// Pays for one run of the regions of `op`, and gives the fuel that is left.
  Reg spend(Operation *op);
  void emitPauseIfSpent(Reg left, Operation *op,
                        function_ref<void(llvm::CallInst &)> finish);

  CodeBuilder &b;
  Runtime &runtime;
  Position &position;
  Variable fuel;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_PAUSES_H
