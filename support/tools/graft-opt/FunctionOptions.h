//===- FunctionOptions.h - Functions with options of their own ------------===//
//
// Triton's ttgir stage takes one set of options for a module. So it is run on
// the module with these functions emptied (`graft-empty-functions`), and on a
// copy for each set (`graft-isolate-functions`). The results are then merged.
// `graft-check-warps` refuses a call that is left to run on the wrong warps.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_OPT_FUNCTIONOPTIONS_H
#define GRAFT_OPT_FUNCTIONOPTIONS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace graft {

void registerFunctionOptionsPasses();

/// As `importModule`, of a module and then its copies, with `// -----` between
/// them. Each emptied function is replaced by its version in a copy.
mlir::OwningOpRef<mlir::ModuleOp>
importAndMerge(llvm::SourceMgr &source, mlir::MLIRContext &context,
               const mlir::DialectRegistry &registry);

} // namespace graft

#endif // GRAFT_OPT_FUNCTIONOPTIONS_H
