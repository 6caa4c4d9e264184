//===- Accesses.h - What a kernel reads and writes through each argument --===//

#ifndef GRAFT_ANALYSIS_ACCESSES_H
#define GRAFT_ANALYSIS_ACCESSES_H

#include "graft/Dialect/TT/Dialect.h"

namespace graft {

/// The first op that may read some memory, and the first that may write it.
struct Access {
  mlir::Operation *read = nullptr;
  mlir::Operation *write = nullptr;
};

struct Accesses {
  /// One for each of the function's arguments.
  llvm::SmallVector<Access> arguments;
  /// Through an address that was loaded, or passed as an integer.
  Access elsewhere;
};

/// Gives the operands that an op which is no load, store or atomic may write
/// through.
using WrittenOperands =
    llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Operation *)>;

/// Inline calls first. Without `written`, a call, inline assembly or an op that
/// is not known reads and writes through every address that it is given.
Accesses getAccesses(mlir::triton::FuncOp function,
                     WrittenOperands written = nullptr);

} // namespace graft

#endif // GRAFT_ANALYSIS_ACCESSES_H
