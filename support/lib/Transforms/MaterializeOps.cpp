//===- MaterializeOps.cpp - Turns placeholder calls into dialect ops ------===//
//
// Triton's front end cannot build an op that it does not know, so it calls a
// function named `graft_op_<digest>_<hex>` instead. The hex digits
// spell the op's name, a space and its attribute dictionary.
//
//===----------------------------------------------------------------------===//

#include "graft/Dialect/TT/Dialect.h"
#include "graft/Transforms/Passes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::triton;

static constexpr StringLiteral kPlaceholderPrefix = "graft_op_";

static LogicalResult materialize(CallOp call) {
  std::string text = llvm::fromHex(call.getCallee().rsplit('_').second);
  auto [name, attributes] = StringRef(text).split(' ');
  if (!RegisteredOperationName::lookup(name, call.getContext()))
    return call.emitError("no extension that is switched on defines the op '")
           << name << "'";
  auto dictionary = dyn_cast_or_null<DictionaryAttr>(
      parseAttribute(attributes, call.getContext()));
  if (!dictionary)
    return call.emitError("'") << name << "' has malformed attributes";
  Operation *op = OpBuilder(call).create(OperationState(
      call.getLoc(), name, call.getOperands(), call.getResultTypes()));
  for (NamedAttribute attribute : dictionary) {
    op->setAttr(attribute.getName(), attribute.getValue());
    if (op->getAttr(attribute.getName()) != attribute.getValue())
      return op->emitOpError("cannot take ")
             << attribute.getValue() << " for " << attribute.getName();
  }
  call->replaceAllUsesWith(op);
  call.erase();
  return success();
}

namespace {
struct MaterializeOpsPass
    : PassWrapper<MaterializeOpsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MaterializeOpsPass)

  StringRef getArgument() const final { return "graft-materialize-ops"; }
  StringRef getDescription() const final {
    return "Turn placeholder calls into the ops of extensions' dialects";
  }
  void runOnOperation() final {
    ModuleOp module = getOperation();
    WalkResult result = module.walk([](CallOp call) -> WalkResult {
      if (!call.getCallee().starts_with(kPlaceholderPrefix))
        return success();
      return materialize(call);
    });
    if (result.wasInterrupted())
      return signalPassFailure();
    for (FuncOp func : llvm::make_early_inc_range(module.getOps<FuncOp>()))
      if (func.getSymName().starts_with(kPlaceholderPrefix))
        func.erase();
  }
};
} // namespace

std::unique_ptr<Pass> graft::createMaterializeOpsPass() {
  return std::make_unique<MaterializeOpsPass>();
}
