//===- PointerOrigins.cpp - The arguments that a pointer derives from -----===//

#include "graft/Analysis/IndexAnalysis.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

/// The values that control flow passes to `value`.
static SmallVector<Value> getIncoming(Value value) {
  SmallVector<Value> incoming;
  auto argument = dyn_cast<BlockArgument>(value);
  Block *block = value.getParentBlock();
  if (argument && !block->isEntryBlock()) {
    for (BlockOperand &edge : block->getUses())
      if (auto branch = dyn_cast<BranchOpInterface>(edge.getOwner()))
        incoming.push_back(branch.getSuccessorOperands(
            edge.getOperandNumber())[argument.getArgNumber()]);
    return incoming;
  }
  Operation *owner = argument ? block->getParentOp() : value.getDefiningOp();
  if (auto branch = dyn_cast<RegionBranchOpInterface>(owner)) {
    RegionBranchInverseSuccessorMapping mapping;
    branch.getSuccessorInputOperandMapping(mapping);
    for (OpOperand *operand : mapping.lookup(value))
      incoming.push_back(operand->get());
  } else if (!argument && !isa<triton::LoadOp, triton::CallOp>(owner)) {
    for (Value operand : owner->getOperands())
      if (isa<triton::PointerType, triton::TensorDescType>(
              getElementTypeOrSelf(operand)))
        incoming.push_back(operand);
  }
  return incoming;
}

SmallVector<BlockArgument> graft::getPointerOrigins(Value pointer) {
  SmallVector<BlockArgument> origins;
  llvm::SetVector<Value> seen;
  seen.insert(pointer);
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    SmallVector<Value> incoming = getIncoming(value);
    seen.insert_range(incoming);
    auto origin = dyn_cast<BlockArgument>(value);
    if (origin && !isa<triton::FuncOp>(origin.getOwner()->getParentOp()))
      origin = nullptr;
    if (incoming.empty() && !llvm::is_contained(origins, origin))
      origins.push_back(origin);
  }
  return origins;
}
