//===- EarlyReturns.cpp - Writes `return` in a branch as plain `if` -------===//

#include "EarlyReturns.h"

#include "mlir/IR/IRMapping.h"

namespace errata {

static constexpr int kMostCopiedBlocks = 1000;

/// Copies all that runs from `block` on, and gives what the function returns.
static FailureOr<SmallVector<Value>> copyFrom(Block *block,
                                              ValueRange arguments,
                                              IRMapping copies, OpBuilder &b,
                                              int &blockCount) {
  if (++blockCount > kMostCopiedBlocks)
    return failure();
  auto copiesOf = [&](ValueRange values) {
    return llvm::map_to_vector(
        values, [&](Value value) { return copies.lookupOrDefault(value); });
  };
  copies.map(block->getArguments(), copiesOf(arguments));
  for (Operation &op : block->without_terminator())
    b.clone(op, copies);

  Operation *last = block->getTerminator();
  if (auto jump = dyn_cast<cf::BranchOp>(last))
    return copyFrom(jump.getDest(), jump.getOperands(), copies, b, blockCount);
  auto fork = dyn_cast<cf::CondBranchOp>(last);
  if (!fork)
    return isa<tt::ReturnOp>(last) ? copiesOf(last->getOperands())
                                   : FailureOr<SmallVector<Value>>();
  auto choice = scf::IfOp::create(
      b, fork.getLoc(), cast<tt::FuncOp>(block->getParentOp()).getResultTypes(),
      copies.lookupOrDefault(fork.getCondition()), /*addThenBlock=*/true,
      /*addElseBlock=*/true);
  for (unsigned side : {0, 1}) {
    auto inside = OpBuilder::atBlockEnd(&choice->getRegion(side).front());
    auto results =
        copyFrom(fork->getSuccessor(side),
                 fork.getSuccessorOperands(side).getForwardedOperands(), copies,
                 inside, blockCount);
    if (failed(results))
      return failure();
    scf::YieldOp::create(inside, fork.getLoc(), *results);
  }
  return SmallVector<Value>(choice.getResults());
}

bool removeEarlyReturns(tt::FuncOp function) {
  Region &body = function.getBody();
  if (body.empty() || body.hasOneBlock())
    return false;
  auto whole = std::make_unique<Block>();
  for (BlockArgument argument : body.getArguments())
    whole->addArgument(argument.getType(), argument.getLoc());
  OpBuilder b(function.getContext());
  b.setInsertionPointToEnd(whole.get());
  int blockCount = 0;
  auto results =
      copyFrom(&body.front(), whole->getArguments(), {}, b, blockCount);
  if (failed(results))
    return false;
  tt::ReturnOp::create(b, function.getLoc(), *results);
  body.dropAllReferences();
  body.getBlocks().clear();
  body.push_back(whole.release());
  return true;
}

} // namespace errata
