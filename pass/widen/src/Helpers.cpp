//===- Helpers.cpp - A copy of a function for each call -------------------===//

#include "Widen.h"

#include "mlir/IR/OperationSupport.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using triton::CallOp;
using triton::FuncOp;

namespace graft::widen {

Copies copyHelpers(ModuleOp module) {
  SymbolTable symbols(module);
  llvm::MapVector<FuncOp, SmallVector<FuncOp>> copies;
  DenseMap<FuncOp, FuncOp> originals;
  SmallVector<FuncOp> waiting = llvm::filter_to_vector(
      module.getOps<FuncOp>(), [](FuncOp each) { return each.isPublic(); });
  while (!waiting.empty()) {
    waiting.pop_back_val().walk([&](CallOp call) {
      auto callee = symbols.lookup<FuncOp>(call.getCallee());
      if (!callee || callee.isExternal())
        return;
      FuncOp original = originals.lookup_or(callee, callee);
      if (copies.contains(original)) {
        callee = original.clone();
        call.setCallee(symbols.insert(callee));
        originals[callee] = original;
      }
      copies[original].push_back(callee);
      waiting.push_back(callee);
    });
  }
  return llvm::to_vector(llvm::make_second_range(copies));
}

static bool areAlike(FuncOp one, FuncOp other) {
  return one.getFunctionType() == other.getFunctionType() &&
         OperationEquivalence::isRegionEquivalentTo(
             &one.getBody(), &other.getBody(),
             OperationEquivalence::IgnoreLocations);
}

void mergeHelpers(ModuleOp module, Copies copies) {
  // Callers become alike once their callees have been merged.
  for (bool changed = true; changed;) {
    changed = false;
    for (SmallVector<FuncOp> &family : copies) {
      SmallVector<FuncOp> kept;
      for (FuncOp copy : family) {
        auto *twin = llvm::find_if(
            kept, [&](FuncOp each) { return areAlike(each, copy); });
        if (twin == kept.end()) {
          kept.push_back(copy);
          continue;
        }
        module.walk([&](CallOp call) {
          if (call.getCallee() == copy.getSymName())
            call.setCallee(twin->getSymName());
        });
        copy.erase();
        changed = true;
      }
      family = kept;
    }
  }
}

} // namespace graft::widen
