//===- Bridge.h - Between a Triton release's IR and the stable dialect ----===//
//
// Import lifts what it fully understands. Any other op of a dialect that we
// know becomes the unregistered op `opaque.<name>`, and ops of other dialects
// keep their names; both count as having side effects. Export undoes all this.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_BRIDGE_BRIDGE_H
#define GRAFT_BRIDGE_BRIDGE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace graft {

/// Holds the properties of a lifted op that our definition of it lacks.
constexpr llvm::StringLiteral kUnknownProperties = "graft.properties";

/// Holds the name that an op had in its release, where ours is different.
constexpr llvm::StringLiteral kOriginalName = "graft.name";

constexpr llvm::StringLiteral kOpaquePrefix = "opaque.";

/// Deeper nesting of brackets in the input is refused.
constexpr int kMaxNesting = 256;

/// Where a release's spelling differs from the stable dialect's.
struct Spelling {
  /// `cachePolicy = #tt.cache_policy<...>`, for `cache` and `evict`.
  bool cachePolicy = false;
  /// `!tt.ptr<f32, "constant">`, for `!tt.ptr<f32, 4>`.
  bool namedAddressSpaces = false;
  /// `!tt.tensordesc<8xf32>`, for `!tt.tensordesc<tensor<8xf32>>`.
  bool flatDescriptors = false;
  /// `tt.experimental_descriptor_load`, for `tt.descriptor_load`.
  bool experimentalDescriptors = false;
  /// `ttg.barrier`, for `gpu.barrier`.
  bool ttgBarrier = false;
};

/// Adds `tt`, and with it the upstream dialects that Triton's IR uses.
void registerDialects(mlir::DialectRegistry &registry);

/// Reads generic IR of any release from the main buffer of `sourceMgr`.
/// `context` must be new: it gets our dialects, and those in `registry`, only
/// after parsing. Returns null, after a diagnostic, on failure.
mlir::OwningOpRef<mlir::ModuleOp>
importModule(llvm::SourceMgr &sourceMgr, mlir::MLIRContext &context,
             const mlir::DialectRegistry &registry = mlir::DialectRegistry());

/// Prints `module` as generic IR for a release, and consumes it.
mlir::LogicalResult exportModule(mlir::OwningOpRef<mlir::ModuleOp> module,
                                 const Spelling &spelling,
                                 llvm::raw_ostream &os);

} // namespace graft

#endif // GRAFT_BRIDGE_BRIDGE_H
