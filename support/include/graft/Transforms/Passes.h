//===- Passes.h - Passes that come with the SDK ---------------------------===//

#ifndef GRAFT_TRANSFORMS_PASSES_H
#define GRAFT_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace graft {

/// Inlines calls, opaque ops and all, and drops the private functions that are
/// then unused. Unless `force` is set it keeps calls of `noinline` functions,
/// and calls inside a loop or branch of functions that return early; `force`
/// puts the latter in an `scf.execute_region`, which Triton cannot lower.
mlir::LogicalResult inlineCalls(mlir::ModuleOp module, bool force = false);

/// `graft-inline`, which runs `inlineCalls`.
std::unique_ptr<mlir::Pass> createInlinePass(bool force = false);

/// `graft-materialize-ops`: turns the calls that `triton_graft.language`
/// emits into the ops that they stand for.
std::unique_ptr<mlir::Pass> createMaterializeOpsPass();

} // namespace graft

#endif // GRAFT_TRANSFORMS_PASSES_H
