//===- Checks.cpp - Refuses what the back end cannot run ------------------===//

#include "Check/CheckOps.h"
#include "NativeCall.h"
#include "Prepare/Passes.h"
#include "Ptx/Program.h"

#include "graft/Bridge/Bridge.h"

namespace graft::cpu {

static LogicalResult checkEntry(ModuleOp module) {
  auto count = llvm::count_if(module.getOps<tt::FuncOp>(),
                              [](tt::FuncOp f) { return f.isPublic(); });
  if (count != 1)
    return module.emitError("expected one public function, found ") << count;
  return success();
}

static LogicalResult checkSupported(Operation *op) {
  StringRef name = op->getName().getStringRef();
  name.consume_front(kOpaquePrefix);
  if (auto refusal = op->getAttrOfType<StringAttr>(ptx::kRefusalAttr))
    return emitError(op->getLoc(), "the CPU back end ") << refusal.getValue();
  if (auto call = dyn_cast<tt::CallOp>(op))
    return op->emitError("the function ") << call.getCallee() << " has no body";
  if (isNativeCall(op) && failed(NativeCall(op).verify()))
    return failure();
  if (!op->isRegistered() && !isNativeCall(op) && !isInstrumentation(op))
    return op->emitError("the CPU back end does not support the op ") << name;
  if (Attribute unknown = op->getAttr(kUnknownProperties))
    return op->emitError("the CPU back end does not know what ")
           << unknown << " means on " << name;
  for (Value result : op->getResults())
    if (!llvm::all_of(getShape(result), llvm::isPowerOf2_64))
      return op->emitError("a block's extents must be powers of two");
  return success();
}

#define GEN_PASS_DEF_CHECKENTRY
#include "Passes.h.inc"

namespace {
struct CheckEntryPass : impl::CheckEntryBase<CheckEntryPass> {
  void runOnOperation() override {
    if (failed(checkEntry(getOperation())))
      signalPassFailure();
  }
};
} // namespace

#define GEN_PASS_DEF_CHECKSUPPORTED
#include "Passes.h.inc"

namespace {
struct CheckSupportedPass : impl::CheckSupportedBase<CheckSupportedPass> {
  void runOnOperation() override {
    WalkResult checked = getOperation().walk(
        [](Operation *op) { return WalkResult(checkSupported(op)); });
    if (checked.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::cpu
