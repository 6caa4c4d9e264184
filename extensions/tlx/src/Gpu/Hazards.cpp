//===- Hazards.cpp - Keeps a task's own accesses in program order ---------===//

#include "Gpu/Hazards.h"

#include "Gpu/Marker.h"
#include "Gpu/Ptx.h"
#include "graft/Dialect/TT/Utils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace graft::tlx {

bool isAtEnd(Operation *op) {
  Operation *next = op->getNextNode();
  while (!next->hasTrait<OpTrait::IsTerminator>() && isPure(next))
    next = next->getNextNode();
  return isa<tt::ReturnOp>(next);
}

/// Null for the kernel's own warps.
static TaskOp getWorker(Operation *op) {
  auto task = op->getParentOfType<TaskOp>();
  return task && !task.getIsDefault() ? task : TaskOp();
}

namespace {
class Orderer {
public:
  Orderer(const Usages &usages, int64_t warps) : usages(usages), warps(warps) {}

  void order(Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (needsSyncBefore(op) || isUnseen(op)) {
      if (!followsSync(op) || isUnseen(op))
        ptx::sync(b, Team::of(op, warps));
      synced.insert(op);
    }
    // A copy in a group is fenced between its wait and Triton's barrier.
    if (auto wait = dyn_cast<WaitGroupOp>(op); wait && copiesForEngines(wait)) {
      ptx::run(
          b,
          llvm::formatv("cp.async.wait_group {0};", wait.getPending()).str());
      ptx::fenceEngines(b);
    }
    b.setInsertionPointAfter(op);
    if (needsFenceAfter(op))
      ptx::fenceEngines(b);
    // Of a wait for stores, only the thread that started them knows.
    if ((isa<StoreWaitOp>(op) || isUnseen(op)) && !isAtEnd(op))
      ptx::sync(b, Team::of(op, warps));
  }

private:
  /// Whether any access that `matches` may share an allocation with `op`'s.
  bool anyBeside(Operation *op,
                 function_ref<bool(const Access &)> matches) const {
    for (const Access &own : getAccesses(op))
      for (const Origin &origin : getOrigins(own.buffer->get()))
        if (llvm::any_of(usages.find(origin.alloc)->second.accesses, matches))
          return true;
    return false;
  }

  template <typename... Ops>
  bool taskAlsoDoes(Operation *op) const {
    return anyBeside(op, [&](const Access &access) {
      Operation *other = access.buffer->getOwner();
      return isa<Ops...>(other) && getWorker(other) == getWorker(op);
    });
  }

  /// Triton cannot see an access that is made element by element.
  static bool isUnseen(Operation *op) {
    return llvm::any_of(getAccesses(op),
                        [](Access it) { return it.view.cutsSwizzle(); });
  }

  bool needsSyncBefore(Operation *op) const {
    if (isa<DescriptorLoadOp, BulkLoadOp>(op))
      return taskAlsoDoes<LoadOp, StoreOp, AsyncLoadOp, DotOp>(op);
    if (isa<DescriptorStoreOp, BulkStoreOp>(op))
      return taskAlsoDoes<StoreOp>(op);
    return isa<StoreOp, AsyncLoadOp>(op) && taskAlsoDoes<DotOp>(op);
  }

  bool needsFenceAfter(Operation *op) const {
    return isa<LoadOp, StoreOp>(op) && anyBeside(op, [&](const Access &access) {
             return access.isByEngine && (access.isWrite || isa<StoreOp>(op));
           });
  }

  bool copiesForEngines(WaitGroupOp wait) const {
    return llvm::any_of(llvm::make_second_range(usages), [&](const Usage &it) {
      return llvm::any_of(it.accesses, [&](const Access &access) {
        Operation *copy = access.buffer->getOwner();
        return isa<AsyncLoadOp>(copy) && getWorker(copy) == getWorker(wait) &&
               anyBeside(copy, [](const Access &it) { return it.isByEngine; });
      });
    });
  }

  /// Whether the warps have met since their last access of their own.
  bool followsSync(Operation *op) const {
    for (Operation *before = op->getPrevNode(); before;
         before = before->getPrevNode()) {
      if (before->getNumRegions() || isa<LoadOp, StoreOp, DotWaitOp>(before))
        return false;
      if (synced.contains(before))
        return true;
    }
    return false;
  }

  const Usages &usages;
  int64_t warps;
  DenseSet<Operation *> synced;
};
} // namespace

/// The end of a task, or of the kernel, waits for its copies.
static void drain(Operation *end, Operation *scope, bool isLast) {
  bool hasLoads = false, hasStores = false;
  scope->walk([&](Operation *op) {
    if (isa<TaskOp>(scope) || !op->getParentOfType<TaskOp>()) {
      hasLoads |= isa<AsyncLoadOp>(op);
      hasStores |= isa<DescriptorStoreOp, BulkStoreOp>(op);
    }
  });
  ImplicitLocOpBuilder b(end->getLoc(), end);
  if (hasLoads)
    ptx::run(b, "cp.async.wait_all;");
  if (hasStores)
    ptx::run(b, isLast ? "cp.async.bulk.wait_group.read 0;"
                       : "cp.async.bulk.wait_group 0;");
}

/// From 3.8 on, Triton takes inline assembly to leave global memory alone, and
/// would reuse what it loaded before a wait.
static void forgetLoads(ArrayRef<Operation *> ops) {
  if (llvm::none_of(ops, [](Operation *op) {
        return !isTlxOp(op) && hasEffect<MemoryEffects::Read>(op);
      }))
    return;
  for (Operation *op : ops) {
    if (!isa<BarrierWaitOp, NamedBarrierOp, ClusterBarrierOp, StoreWaitOp,
             FenceOp>(op))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value pointer = Marker::create(b, MarkerKind::Anywhere, {},
                                   tt::PointerType::get(b.getI32Type()));
    tt::StoreOp::create(b, pointer, createInteger(b, b.getI32Type(), 0),
                        tt::CacheModifier::NONE, tt::EvictionPolicy::NORMAL);
  }
}

void orderAccesses(tt::FuncOp kernel, const Usages &usages, int64_t warps) {
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) { ops.push_back(op); });
  forgetLoads(ops);
  Orderer orderer(usages, warps);
  for (Operation *op : ops)
    if (isTlxOp(op))
      orderer.order(op);
  kernel.walk([](TaskOp task) {
    drain(&task.getBody().front().back(), task, isAtEnd(task->getParentOp()));
  });
  kernel.walk([&](tt::ReturnOp end) { drain(end, kernel, true); });
}

} // namespace graft::tlx
