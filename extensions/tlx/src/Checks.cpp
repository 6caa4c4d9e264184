//===- Checks.cpp - Refuses what a GPU could not run ----------------------===//

#include "Checks.h"

#include "Resources.h"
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
  int64_t needed = 8 * access.view.getLayout().getSwizzleBytes();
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
    if (op->use_empty())
      return refuse(op) << "this dot's result is never used; it must go to "
                           "async_dot_wait or to another dot";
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
