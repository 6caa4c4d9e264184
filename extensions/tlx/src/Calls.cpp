//===- Calls.cpp - Leaves a kernel with no calls --------------------------===//

#include "Calls.h"

#include "graft/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace graft::tlx {
namespace {

constexpr int kMaxBranches = 256;

/// Turns branches into `scf.if`, with a copy of what follows in each arm. The
/// front end makes no loops out of blocks.
struct Nester {
  TypeRange results;
  int branchesLeft = kMaxBranches;

  FailureOr<SmallVector<Value>> emit(OpBuilder b, Block *block,
                                     ValueRange arguments, IRMapping mapping) {
    mapping.map(block->getArguments(), arguments);
    for (Operation &op : block->without_terminator())
      b.clone(op, mapping);
    auto mapped = [&](ValueRange values) {
      return llvm::map_to_vector(
          values, [&](Value value) { return mapping.lookupOrDefault(value); });
    };
    Operation *end = block->getTerminator();
    if (isa<tt::ReturnOp>(end))
      return SmallVector<Value>(mapped(end->getOperands()));
    if (auto jump = dyn_cast<cf::BranchOp>(end); jump && branchesLeft-- > 0)
      return emit(b, jump.getDest(), mapped(jump.getOperands()), mapping);
    auto branch = dyn_cast<cf::CondBranchOp>(end);
    if (!branch || branchesLeft-- <= 0)
      return failure();
    auto choice =
        scf::IfOp::create(b, end->getLoc(), results,
                          mapping.lookupOrDefault(branch.getCondition()),
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    for (auto [index, arm] : llvm::enumerate(choice->getRegions())) {
      b.setInsertionPointToEnd(&arm.front());
      FailureOr<SmallVector<Value>> returned = emit(
          b, end->getSuccessor(index),
          mapped(branch.getSuccessorOperands(index).getForwardedOperands()),
          mapping);
      if (failed(returned))
        return failure();
      scf::YieldOp::create(b, end->getLoc(), *returned);
    }
    return SmallVector<Value>(choice.getResults());
  }
};

LogicalResult returnOnce(tt::FuncOp function) {
  Region old;
  old.takeBody(function.getBody());
  Block *entry = function.addEntryBlock();
  auto b = OpBuilder::atBlockEnd(entry);
  FailureOr<SmallVector<Value>> returned =
      Nester{function.getResultTypes()}.emit(b, &old.front(),
                                             entry->getArguments(), {});
  if (failed(returned))
    return emitError(function.getLoc())
           << "this function has too many ways to return; a kernel that uses "
              "tlx can inline one of up to "
           << kMaxBranches << " branches";
  tt::ReturnOp::create(b, function.getLoc(), *returned);
  return success();
}

} // namespace

LogicalResult inlineEverything(ModuleOp module) {
  for (tt::FuncOp function : module.getOps<tt::FuncOp>()) {
    if (function.isPublic() || function.isExternal())
      continue;
    function->removeAttr("noinline");
    if (!isa<tt::ReturnOp>(function.getBody().front().back()) &&
        failed(returnOnce(function)))
      return failure();
  }
  return inlineCalls(module);
}

} // namespace graft::tlx
