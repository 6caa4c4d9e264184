//===- Position.h - Where a running program is ----------------------------===//

#ifndef GRAFT_CPU_CODEGEN_POSITION_H
#define GRAFT_CPU_CODEGEN_POSITION_H

#include "CodeGen/CodeBuilder.h"

#include "llvm/ADT/StringMap.h"

namespace graft::cpu {

/// Knows the kernel's loops around the code being emitted.
class Position {
public:
  explicit Position(CodeBuilder &b) : b(b) {}

  /// Until `leaveLoop`, code is inside `loop`. `emitTrip` gives the number of
  /// the trip from 0, and is called only where a position is asked for.
  void enterLoop(Operation *loop, std::function<Reg()> emitTrip) {
    loops.push_back({loop, std::move(emitTrip)});
  }
  void leaveLoop() { loops.pop_back(); }

  /// The `text`, `depth` and `trips` that KernelABI.h describes, for `op`.
  SmallVector<Reg, 3> emit(Operation *op);

private:
  struct Loop {
    Operation *op;
    std::function<Reg()> emitTrip;
  };

  CodeBuilder &b;
  SmallVector<Loop> loops;
  Variable trips;
  llvm::StringMap<Reg> texts;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_POSITION_H
