//===- Prepare.cpp - Brings a kernel into the form that is lowered --------===//

#include "Calls.h"
#include "Checks.h"
#include "Passes.h"
#include "PendingDots.h"
#include "Resources.h"
#include "Rings.h"

#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace graft::tlx {

#define GEN_PASS_DEF_TLXPREPARE
#include "Passes.h.inc"

template <typename OpType>
static SmallVector<OpType> collect(Operation *root) {
  SmallVector<OpType> found;
  root->walk([&](OpType op) { found.push_back(op); });
  return found;
}

/// Inlining leaves `x * 1` and sums of constants, which would hide from the
/// checks what a kernel says. Each new constant stays in its task.
static void foldInPlace(tt::FuncOp kernel) {
  kernel.walk([](Operation *op) {
    SmallVector<Value> folded;
    if (op->getNumOperands() && !op->getNumRegions() && isPure(op) &&
        succeeded(OpBuilder(op).tryFold(op, folded)) && !folded.empty())
      op->replaceAllUsesWith(folded);
  });
}

/// Drops what only tells a dead variable its value, so that it is no use.
static void eraseDeadOps(tt::FuncOp kernel) {
  kernel.walk([](YieldOp yield) { yield.getVariablesMutable().clear(); });
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->use_empty() && isPure(op) && !op->hasTrait<OpTrait::IsTerminator>())
      op->erase();
  });
}

static LogicalResult resolveReplicaIds(tt::FuncOp kernel) {
  for (ReplicaIdOp query : collect<ReplicaIdOp>(kernel)) {
    auto task = query->getParentOfType<TaskOp>();
    if (!task)
      return emitError(query.getLoc(), "only a task has a replica id");
    ImplicitLocOpBuilder b(query.getLoc(), query);
    query.replaceAllUsesWith(
        createInteger(b, query.getType(), task.getReplicaAttr().getInt()));
    query.erase();
  }
  return success();
}

/// Leaves only tasks in `tasks`, of which exactly one is the default.
static LogicalResult arrange(TasksOp tasks, int64_t warps) {
  Block &body = tasks.getBody().front();
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    if (auto task = dyn_cast<TaskOp>(op)) {
      if (task.getIsDefault() && task != tasks.getDefaultTask())
        return emitError(op.getLoc(), "there can be only one default task");
      if (task.getIsDefault() && task.getWarpsAttr().getInt() != warps)
        return emitError(op.getLoc())
               << "the default task has the kernel's " << warps << " warps";
    } else if (!op.getPrevNode() || isMemoryEffectFree(&op) ||
               isa<AllocOp, AllocBarriersOp>(op)) {
      op.moveBefore(tasks);
    } else {
      return emitError(op.getLoc(), "no task would run this statement; put it "
                                    "in one, or before the first");
    }
  }
  if (!tasks.getDefaultTask()) {
    auto b = ImplicitLocOpBuilder::atBlockBegin(tasks.getLoc(), &body);
    auto idle = TaskOp::create(b, true, warps, 0, 0);
    b.createBlock(&idle.getBody());
    YieldOp::create(b);
  }
  return success();
}

/// A block is spread over the threads of the task that made it, so another task
/// must compute its own.
static LogicalResult copyBlocksInto(TaskOp task) {
  Region &body = task.getBody();
  for (bool hasCopied = true; std::exchange(hasCopied, false);) {
    SetVector<Value> taken;
    getUsedValuesDefinedAbove(body, taken);
    for (Value value : taken) {
      Operation *op = value.getDefiningOp();
      if (!isa<RankedTensorType>(value.getType()) &&
          !(op && op->hasTrait<OpTrait::ConstantLike>()))
        continue;
      if (!op || !isMemoryEffectFree(op)) {
        InFlightDiagnostic error = emitError(task.getLoc());
        error << "this task takes a block from outside, which its own warps do "
                 "not hold; load it in the task, or pass it in a buffer";
        error.attachNote(value.getLoc()) << "the block comes from here";
        return failure();
      }
      Operation *copy = OpBuilder::atBlockBegin(&body.front()).clone(*op);
      for (auto [old, own] : llvm::zip(op->getResults(), copy->getResults()))
        replaceAllUsesInRegionWith(old, own, body);
      hasCopied = true;
    }
  }
  return success();
}

static LogicalResult prepareTasks(tt::FuncOp kernel, int64_t warps) {
  for (TaskOp task : collect<TaskOp>(kernel))
    if (!isa<TasksOp>(task->getParentOp()))
      return emitError(task.getLoc())
             << "an async_task must be directly in async_tasks, and under no "
                "run-time `if` or loop";
  for (TasksOp tasks : collect<TasksOp>(kernel)) {
    if (failed(arrange(tasks, warps)))
      return failure();
    for (TaskOp worker : tasks.getWorkers())
      if (failed(copyBlocksInto(worker)))
        return failure();
  }
  return success();
}

/// Makes each allocation as large as the largest buffer that reuses it.
static void growAllocations(tt::FuncOp kernel) {
  kernel.walk([](IndexOp index) {
    for (Origin origin : getOrigins(index.getBase())) {
      if (!origin.alloc)
        continue;
      uint64_t tiles = llvm::divideCeil(index.getStride() * index.getCount(),
                                        origin.alloc.getView().getBytes());
      origin.alloc.setCount(std::max(origin.alloc.getCount(), tiles));
    }
  });
}

static LogicalResult awaitDots(tt::FuncOp kernel) {
  for (auto [use, early] : findPendingDots(kernel.getBody()).uses) {
    Operation *user = use->getOwner();
    if (!early.isCovered) {
      InFlightDiagnostic error = emitError(user->getLoc());
      error << "this uses the result of an async_dot that may be unfinished; "
               "first pass it through an async_dot_wait that covers the dot";
      error.attachNote(early.dot->getLoc()) << "the dot is here";
      return failure();
    }
    // Nothing else would keep a pure use from moving above the wait.
    ImplicitLocOpBuilder b(user->getLoc(), user);
    use->set(DotWaitOp::create(b, use->get().getType(), use->get(),
                               kMaxPendingDots));
  }
  return success();
}

namespace {
struct PreparePass : impl::TlxPrepareBase<PreparePass> {
  using Base::Base;

  LogicalResult prepare(ModuleOp module) {
    tt::FuncOp kernel = getKernel(module);
    if (!kernel)
      return module.emitError("there is no kernel");
    int64_t clusterSize = ShapedType::getNumElements(cluster);
    if (failed(inlineEverything(module)) || failed(resolveReplicaIds(kernel)))
      return failure();
    foldInPlace(kernel);
    eraseDeadOps(kernel);
    if (failed(prepareTasks(kernel, warps)) || failed(awaitDots(kernel)) ||
        failed(checkInContext(kernel, warps, clusterSize)) ||
        failed(checkThreadIds(kernel, isForCpu)))
      return failure();
    growAllocations(kernel);
    if (failed(assignRings(kernel)))
      return failure();
    if (checkSharedMemory(kernel, clusterSize > 1))
      assignRegisters(kernel, warps, registers);
    return success();
  }

  void runOnOperation() final {
    if (failed(prepare(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::tlx
