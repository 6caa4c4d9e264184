//===- RawOp.h - What import and export share -----------------------------===//

#ifndef GRAFT_LIB_BRIDGE_RAWOP_H
#define GRAFT_LIB_BRIDGE_RAWOP_H

#include "graft/Bridge/Bridge.h"

namespace graft::bridge {

/// An op apart from its operands, results and regions.
struct RawOp {
  std::string name;
  mlir::NamedAttrList properties;
  mlir::NamedAttrList attributes;

  static RawOp of(mlir::Operation *op);
};

/// Replaces `op` by `raw`. If a registered op rejects the properties, changes
/// nothing and returns null.
mlir::Operation *recreate(mlir::Operation *op, const RawOp &raw);

/// Every op nested in `module`, children first.
llvm::SmallVector<mlir::Operation *> collectOps(mlir::ModuleOp module);

/// Applies `replacer` throughout `module`, whose ops must be unregistered.
void replaceEverywhere(mlir::ModuleOp module, mlir::AttrTypeReplacer &replacer);

/// Substitutes attribute and type aliases. MLIR would not do so inside the
/// attributes of unknown dialects, and would then drop their definitions.
mlir::FailureOr<std::string> expandAliases(llvm::StringRef text,
                                           mlir::MLIRContext &context);

// From any release's spelling to ours. What is not understood is left alone.
void liftOp(RawOp &raw, mlir::MLIRContext *context);
mlir::Type liftType(mlir::OpaqueType type);

// From ours to one release's.
void lowerOp(RawOp &raw, const Spelling &spelling, mlir::MLIRContext *context);
mlir::Type lowerType(mlir::Type type, const Spelling &spelling);

} // namespace graft::bridge

#endif // GRAFT_LIB_BRIDGE_RAWOP_H
