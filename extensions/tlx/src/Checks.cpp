//===- Checks.cpp - Refuses what a GPU could not run ----------------------===//

#include "Checks.h"

#include "Resources.h"
#include "graft/Analysis/ValueFlow.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graft::tlx {
namespace {

constexpr int64_t kNamedBarriers = 16;
/// Triton keeps these named barriers, and one more for each worker task.
constexpr int64_t kTritonsBarriers = 2;

InFlightDiagnostic refuse(Operation *op) { return emitError(op->getLoc()); }

LogicalResult checkAccess(Operation *op, const Access &access) {
  SmallVector<Origin, 1> origins = getOrigins(access.buffer->get());
  if (origins.empty() ||
      llvm::any_of(origins, [](const Origin &it) { return !it.alloc; }))
    return refuse(op) << "this buffer does not come from local_alloc";
  int64_t needed = access.view.cutsSwizzle()
                       ? 0
                       : 8 * access.view.getLayout().getSwizzleBytes();
  if (isa<DescriptorLoadOp, DescriptorStoreOp>(op))
    needed = std::max<int64_t>(needed, 128);
  else if (isa<BulkLoadOp, BulkStoreOp>(op))
    needed = 16;
  for (const Origin &origin : origins)
    if (origin.alignment && origin.alignment < needed)
      return refuse(op) << "this buffer must start at a multiple of " << needed
                        << " bytes, and may start at one of only "
                        << origin.alignment << "; make the buffers larger";
  return success();
}

/// Triton would drop a dot that is only carried round, which other dots count.
bool isUsed(DotOp dot) {
  SetVector<Value> sums;
  sums.insert(dot);
  for (size_t index = 0; index < sums.size(); ++index)
    for (OpOperand &use : sums[index].getUses()) {
      Operation *user = use.getOwner();
      if (auto next = dyn_cast<DotOp>(user))
        sums.insert(next);
      else if (SmallVector<Value> passed = getOutgoing(use); !passed.empty())
        sums.insert_range(passed);
      else
        return true;
    }
  return false;
}

struct Checker {
  int64_t kernelWarps, allWarps, clusterSize;

  LogicalResult check(Operation *op) const {
    for (const Access &access : getAccesses(op))
      if (failed(checkAccess(op, access)))
        return failure();
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<IndexOp, BarrierArriveOp, NamedBarrierOp, ClusterBarrierOp, DotOp,
              TasksOp>([&](auto typed) { return check(typed); })
        .Default([](Operation *) { return success(); });
  }

  static LogicalResult check(IndexOp op) {
    std::optional<int64_t> index = getConstantIntValue(op.getIndex());
    int64_t count = op.getCountAttr().getInt();
    if (index && (*index < 0 || *index >= count) && !op->use_empty())
      return refuse(op) << "index " << *index
                        << " is out of range, since there "
                        << (count == 1 ? "is" : "are") << " only " << count;
    return success();
  }

  LogicalResult check(BarrierArriveOp op) const {
    std::optional<int64_t> rank =
        op.getRank() ? getConstantIntValue(op.getRank()) : 0;
    if (rank && (*rank < 0 || *rank >= clusterSize))
      return refuse(op) << "no program has rank " << *rank
                        << " in a cluster of " << clusterSize
                        << "; a launch's ctas_per_cga sets the cluster";
    return success();
  }

  LogicalResult check(NamedBarrierOp op) const {
    auto tasks = op->getParentOfType<TasksOp>();
    int64_t first =
        kTritonsBarriers +
        (tasks ? static_cast<int64_t>(tasks.getWorkers().size()) : 0);
    std::optional<int64_t> id = getConstantIntValue(op.getId());
    if (id && (*id < first || *id >= kNamedBarriers))
      return refuse(op) << "named barrier " << *id << " is not free; use one "
                        << "from " << first << " to " << kNamedBarriers - 1;
    std::optional<int64_t> threads = getConstantIntValue(op.getThreads());
    int64_t own = getWarps(op, kernelWarps) * kWarpThreads;
    int64_t all = tasks ? allWarps * kWarpThreads : own;
    if (threads && (*threads < own || *threads > all))
      return refuse(op) << "a named barrier cannot count to " << *threads
                        << " where " << own << " threads arrive together and "
                        << all << " are running";
    return success();
  }

  static LogicalResult check(ClusterBarrierOp op) {
    if (op->getParentOfType<TasksOp>())
      return refuse(op) << "cluster_barrier needs all of a program's warps, so "
                           "it cannot be in a task; arrive at a barrier in "
                           "each program instead";
    return success();
  }

  LogicalResult check(DotOp op) const {
    if (int64_t warps = getWarps(op, kernelWarps); warps < 4)
      return refuse(op) << "a dot needs at least 4 warps, and this has "
                        << warps;
    if (!isUsed(op))
      return refuse(op) << "this dot's result is never used; it must go to "
                           "async_dot_wait";
    return success();
  }

  LogicalResult check(TasksOp op) const {
    if (kernelWarps < 4)
      return refuse(op) << "a kernel with tasks needs num_warps of at least 4, "
                           "and this has "
                        << kernelWarps;
    // Up to two more fill the last group of four warps.
    constexpr size_t kMostWorkers = kNamedBarriers - kTritonsBarriers - 2;
    if (op.getWorkers().size() > kMostWorkers)
      return refuse(op) << "there can be at most " << kMostWorkers
                        << " tasks beside the default one, replicas included";
    return success();
  }
};

} // namespace

/// The first op in `root` that all of a task's threads must run alike.
static Operation *findCollective(Operation *root, bool isOneThread) {
  Operation *found = nullptr;
  root->walk([&](Operation *op) {
    bool hasBlocks = llvm::any_of(
        llvm::concat<Value>(ValueRange(op->getOperands()),
                            ValueRange(op->getResults())),
        [](Value value) { return isa<RankedTensorType>(value.getType()); });
    if (!found &&
        ((isTlxOp(op) && !isa<ThreadIdOp, ClockOp, ClusterRankOp>(op)) ||
         (isOneThread && hasBlocks)))
      found = op;
  });
  return found;
}

LogicalResult checkThreadIds(tt::FuncOp kernel, bool isOneThread) {
  SetVector<Value> differing;
  kernel.walk([&](ThreadIdOp op) { differing.insert(op); });
  for (size_t index = 0; index < differing.size(); ++index) {
    Value value = differing[index];
    // A block may hold what each thread likes.
    if (isa<RankedTensorType>(value.getType()))
      continue;
    for (OpOperand &use : value.getUses()) {
      SmallVector<Value> passed = getOutgoing(use);
      differing.insert_range(passed);
      Operation *user = use.getOwner();
      if (!passed.empty())
        continue;
      if (user->hasTrait<OpTrait::IsTerminator>())
        user = user->getParentOp();
      if (Operation *op = findCollective(user, isOneThread))
        return refuse(op)
               << "this depends on thread_id, but "
               << (isTlxOp(op) ? "all of a task's threads run each tlx op "
                                 "together, and it has its effect once"
                               : "the CPU back end runs a task as one thread, "
                                 "and cannot tell which holds each element");
      differing.insert_range(user->getResults());
    }
  }
  return success();
}

LogicalResult checkInContext(tt::FuncOp kernel, int64_t warps,
                             int64_t clusterSize) {
  Checker checker{warps, warps + getWorkerWarps(kernel), clusterSize};
  return failure(kernel
                     .walk<WalkOrder::PreOrder>([&](Operation *op) {
                       return WalkResult(checker.check(op));
                     })
                     .wasInterrupted());
}

} // namespace graft::tlx
