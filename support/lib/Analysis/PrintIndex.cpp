//===- PrintIndex.cpp - Shows what the index analysis finds ---------------===//

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/Passes.h"
#include "graft/Dialect/TT/Dialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace graft;

static void printConditions(raw_ostream &os, const Conditions &conditions) {
  for (const NoWrap &condition : conditions)
    os << "    if " << condition.expr << " fits "
       << (condition.isSigned ? "i" : "u") << condition.width << "\n";
}

static void printAccess(IndexAnalysis &analysis, Operation *op, Value pointer,
                        Value mask) {
  raw_ostream &os = llvm::outs();
  os << op->getName() << " of";
  for (BlockArgument origin : getPointerOrigins(pointer))
    os << (origin ? " arg" + std::to_string(origin.getArgNumber()) : " ?");
  Index address = analysis.getIndex(pointer);
  os << "\n  at " << address.expr << "\n";
  printConditions(os, address.conditions);
  if (!mask)
    return;
  Mask parts = analysis.getMask(mask);
  for (const Bound &bound : parts.bounds) {
    os << "  where " << bound.expr << " >= 0\n";
    printConditions(os, bound.conditions);
  }
  for (const View &part : parts.opaque)
    os << "  where " << analysis.getIndex(part).expr << "\n";
}

namespace {
struct PrintIndex : PassWrapper<PrintIndex, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrintIndex)

  StringRef getArgument() const override { return "graft-print-index"; }
  StringRef getDescription() const override {
    return "Print the address and the mask of each load and store";
  }

  void runOnOperation() override {
    getOperation().walk([](triton::FuncOp function) {
      IndexAnalysis analysis;
      llvm::outs() << "@" << function.getName() << "\n";
      function.walk([&](Operation *op) {
        if (auto load = dyn_cast<triton::LoadOp>(op))
          printAccess(analysis, op, load.getPtr(), load.getMask());
        else if (auto store = dyn_cast<triton::StoreOp>(op))
          printAccess(analysis, op, store.getPtr(), store.getMask());
      });
    });
    markAllAnalysesPreserved();
  }
};
} // namespace

void graft::registerAnalysisPasses() { PassRegistration<PrintIndex>(); }
