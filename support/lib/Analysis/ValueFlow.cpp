//===- ValueFlow.cpp - How branches, loops and calls pass values on -------===//

#include "graft/Analysis/ValueFlow.h"

#include "graft/Dialect/TT/Dialect.h"

using namespace mlir;
using triton::CallOp;
using triton::FuncOp;

static SmallVector<CallOp> getCalls(FuncOp function) {
  SmallVector<CallOp> calls;
  function->getParentOp()->walk([&](CallOp call) {
    if (call.getCallee() == function.getName())
      calls.push_back(call);
  });
  return calls;
}

static FuncOp getCallee(CallOp call) {
  return dyn_cast_or_null<FuncOp>(call.resolveCallable());
}

SmallVector<Value> graft::getIncomingInFunction(Value value) {
  SmallVector<Value> incoming;
  auto argument = dyn_cast<BlockArgument>(value);
  Block *block = value.getParentBlock();
  Operation *owner = argument ? block->getParentOp() : value.getDefiningOp();
  if (argument && !block->isEntryBlock()) {
    for (BlockOperand &edge : block->getUses())
      if (auto branch = dyn_cast<BranchOpInterface>(edge.getOwner()))
        incoming.push_back(branch.getSuccessorOperands(
            edge.getOperandNumber())[argument.getArgNumber()]);
  } else if (auto branch = dyn_cast<RegionBranchOpInterface>(owner)) {
    RegionBranchInverseSuccessorMapping mapping;
    branch.getSuccessorInputOperandMapping(mapping);
    // MLIR's order is that of a hash table, and would differ from run to run.
    SmallVector<OpOperand *> sources = mapping.lookup(value);
    SmallVector<Operation *> passers = {owner};
    for (Region &region : owner->getRegions())
      for (Block &each : region)
        if (!each.empty())
          passers.push_back(&each.back());
    for (Operation *passer : passers)
      for (OpOperand &operand : passer->getOpOperands())
        if (llvm::is_contained(sources, &operand))
          incoming.push_back(operand.get());
  }
  return incoming;
}

SmallVector<Value> graft::getIncoming(Value value) {
  SmallVector<Value> incoming = getIncomingInFunction(value);
  auto argument = dyn_cast<BlockArgument>(value);
  if (argument && argument.getOwner()->isEntryBlock()) {
    auto function = dyn_cast<FuncOp>(argument.getOwner()->getParentOp());
    if (function && !function.isPublic())
      for (CallOp call : getCalls(function))
        incoming.push_back(call.getOperand(argument.getArgNumber()));
  } else if (auto call = value.getDefiningOp<CallOp>()) {
    // The front end leaves an unreachable return after the last real one.
    if (FuncOp callee = getCallee(call))
      for (auto exit : callee.getOps<triton::ReturnOp>())
        if (exit->getBlock()->isEntryBlock() ||
            !exit->getBlock()->hasNoPredecessors())
          incoming.push_back(
              exit.getOperand(cast<OpResult>(value).getResultNumber()));
  }
  return incoming;
}

SmallVector<Value> graft::getOutgoing(OpOperand &use) {
  SmallVector<Value> outgoing;
  Operation *user = use.getOwner();
  Operation *holder =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  if (auto call = dyn_cast<CallOp>(user)) {
    if (FuncOp callee = getCallee(call); callee && !callee.isExternal())
      outgoing.push_back(callee.getArgument(use.getOperandNumber()));
  } else if (isa<triton::ReturnOp>(user) && isa<FuncOp>(holder)) {
    for (CallOp call : getCalls(cast<FuncOp>(holder)))
      outgoing.push_back(call.getResult(use.getOperandNumber()));
  } else if (auto branch = dyn_cast<RegionBranchOpInterface>(holder)) {
    RegionBranchSuccessorMapping mapping;
    branch.getSuccessorOperandInputMapping(mapping);
    llvm::append_range(outgoing, mapping.lookup(&use));
  }
  return outgoing;
}
