//===- PointerOrigins.cpp - The arguments that a pointer derives from -----===//

#include "graft/Analysis/IndexAnalysis.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

static bool isAddress(Value value) {
  return isa<triton::PointerType, triton::TensorDescType>(
      getElementTypeOrSelf(value));
}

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
    llvm::copy_if(owner->getOperands(), std::back_inserter(incoming),
                  isAddress);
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

static bool mayHoldAddress(Value value) {
  return isAddress(value) || getElementTypeOrSelf(value).isInteger(64);
}

/// Whether `op` keeps only the low bits of its operand, as an alignment test
/// does.
static bool takesLowBits(Operation *op) {
  APInt mask;
  return isa<arith::RemSIOp, arith::RemUIOp>(op) ||
         (isa<arith::AndIOp>(op) &&
          matchPattern(op->getOperand(1), m_ConstantInt(&mask)) &&
          mask.getActiveBits() <= 32);
}

/// The values from which an address may pass into `value`.
static SmallVector<Value> getCarriers(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<RegionBranchOpInterface>(op))
    return getIncoming(value);
  if (isa<triton::LoadOp, triton::AtomicLoadOp, triton::AtomicRMWOp,
          triton::AtomicCASOp>(op)) {
    SmallVector<Value> stored;
    op->getParentOfType<triton::FuncOp>().walk([&](Operation *writer) {
      if (isa<triton::StoreOp, triton::AtomicStoreOp, triton::AtomicRMWOp,
              triton::AtomicCASOp>(writer))
        llvm::append_range(stored, writer->getOperands().drop_front());
    });
    if (auto load = dyn_cast<triton::LoadOp>(op); load && load.getOther())
      stored.push_back(load.getOther());
    return stored;
  }
  if (isAddress(value) && !isa<triton::IntToPtrOp>(op))
    return getIncoming(value);
  if (takesLowBits(op))
    return {};
  return op->getOperands();
}

SmallVector<BlockArgument> graft::getAddressSources(Value pointer) {
  SmallVector<BlockArgument> sources;
  llvm::SetVector<Value> seen;
  seen.insert(pointer);
  for (size_t next = 0; next < seen.size(); ++next) {
    auto argument = dyn_cast<BlockArgument>(seen[next]);
    if (argument && argument.getOwner()->isEntryBlock() &&
        isa<triton::FuncOp>(argument.getOwner()->getParentOp())) {
      if (isAddress(argument))
        sources.push_back(argument);
      continue;
    }
    for (Value carrier : getCarriers(seen[next]))
      if (carrier && mayHoldAddress(carrier))
        seen.insert(carrier);
  }
  return sources;
}
