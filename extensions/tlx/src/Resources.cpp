//===- Resources.cpp - Fits a kernel into a multiprocessor ----------------===//

#include "Resources.h"

#include "graft/Support/Report.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace graft::tlx {

static constexpr int64_t kMaxWarps = 32;

/// The registers of a multiprocessor, for each lane.
static constexpr int64_t kLaneRegisters = 65536 / kWarpThreads;
static constexpr int64_t kMostBudget = 256;
/// What ptxas needs beside the accumulator, to assemble a `wgmma`.
static constexpr int64_t kDotRegisters = 26;

static bool overflow(Operation *op, StringRef resource, int64_t required,
                     int64_t limit, std::string message) {
  publish("overflow",
          llvm::json::Object{{"location", describeLocation(op->getLoc())},
                             {"name", resource},
                             {"required", required},
                             {"limit", limit},
                             {"message", std::move(message)}});
  return false;
}

bool checkSharedMemory(tt::FuncOp kernel, bool isInCluster) {
  int64_t barrierBytes = 0;
  kernel.walk([&](AllocBarriersOp barriers) {
    barrierBytes += static_cast<int64_t>(barriers.getCount()) * kBarrierBytes;
  });
  Usages usages = getUsages(kernel, isInCluster);
  for (auto [index, entry] : llvm::enumerate(usages)) {
    int64_t bytes = barrierBytes;
    Operation *start = entry.second.first;
    for (auto &[alloc, earlier] : usages.getArrayRef().take_front(index + 1))
      if (!start || !earlier.last->isBeforeInBlock(start))
        bytes += earlier.bytes;
    if (bytes > kSharedMemoryBytes)
      return overflow(entry.first, "shared memory", bytes, kSharedMemoryBytes,
                      formatv("with this buffer the kernel needs {0} bytes of "
                              "shared memory, and a program can have {1}",
                              bytes, kSharedMemoryBytes));
  }
  return true;
}

static int64_t getWorkerWarps(TasksOp tasks) {
  uint64_t warps = 0;
  for (TaskOp task : tasks.getWorkers())
    warps += task.getWarps();
  return static_cast<int64_t>(llvm::alignTo(warps, kGroupWarps));
}

int64_t getWorkerWarps(tt::FuncOp kernel) {
  int64_t most = 0;
  kernel.walk(
      [&](TasksOp tasks) { most = std::max(most, getWorkerWarps(tasks)); });
  return most;
}

static int64_t toBudget(int64_t registers) {
  return std::min(registers / 8 * 8, kMostBudget);
}

namespace {
/// Warps that have one budget. Small tasks share a group of four warps.
struct Group {
  SmallVector<TaskOp> tasks;
  int64_t warps = 0, registers = 0;
};
} // namespace

/// In the order in which Triton places them, with the default task first.
static SmallVector<Group> getGroups(TasksOp tasks) {
  SmallVector<TaskOp> order = tasks.getWorkers();
  llvm::stable_sort(
      order, [](TaskOp a, TaskOp b) { return a.getWarps() > b.getWarps(); });
  order.insert(order.begin(), tasks.getDefaultTask());
  SmallVector<Group> groups;
  for (TaskOp task : order) {
    if (groups.empty() || groups.back().warps % kGroupWarps == 0)
      groups.emplace_back();
    Group &group = groups.back();
    group.tasks.push_back(task);
    group.warps += static_cast<int64_t>(task.getWarps());
    group.registers =
        std::max<int64_t>(group.registers, task.getRegistersAttr().getInt());
  }
  groups.back().warps =
      static_cast<int64_t>(llvm::alignTo(groups.back().warps, kGroupWarps));
  return groups;
}

/// Tasks that name no budget share what the others leave of `pool`.
static bool shareOut(TasksOp tasks, int64_t allWarps, int64_t pool) {
  SmallVector<Group> groups = getGroups(tasks);
  int64_t idleWarps = allWarps, openWarps = 0, taken = 0;
  for (const Group &group : groups) {
    idleWarps -= group.warps;
    openWarps += group.registers ? 0 : group.warps;
    taken += group.registers * group.warps;
  }
  taken += idleWarps * kLeastBudget;
  int64_t least = taken + openWarps * kLeastBudget;
  if (least > pool)
    return overflow(
        tasks, "registers", least * kWarpThreads, pool * kWarpThreads,
        formatv("the budgets of these tasks come to {0} registers, with {1} "
                "for each thread that names none, and their {2} warps have {3}",
                least * kWarpThreads, kLeastBudget, allWarps,
                pool * kWarpThreads));
  for (Group &group : groups)
    for (TaskOp task : group.tasks)
      task.setRegisters(group.registers ? group.registers
                                        : toBudget((pool - taken) / openWarps));
  return true;
}

static bool checkAccumulator(DotOp dot, int64_t kernelWarps, int64_t budget) {
  if (auto task = dot->getParentOfType<TaskOp>(); task && task.getRegisters())
    budget = task.getRegistersAttr().getInt();
  auto type = cast<RankedTensorType>(dot.getType());
  int64_t warps = getWarps(dot, kernelWarps);
  int64_t held = type.getNumElements() * type.getElementTypeBitWidth() / 32 /
                 (warps * kWarpThreads);
  if (held + kDotRegisters <= budget)
    return true;
  return overflow(
      dot, "registers", held + kDotRegisters, budget,
      formatv("on {0} warps this dot needs {1} registers in each thread, {2} "
              "of them for its result, and each has {3}",
              warps, held + kDotRegisters, held, budget));
}

bool assignRegisters(tt::FuncOp kernel, int64_t warps, int64_t maxRegisters) {
  int64_t allWarps = warps + getWorkerWarps(kernel);
  int64_t each =
      maxRegisters ? maxRegisters : toBudget(kLaneRegisters / allWarps);
  bool hasBudgets = maxRegisters;
  kernel.walk([&](TaskOp task) {
    // Where every thread can have the most, there is nothing to move.
    if (each == kMostBudget && !maxRegisters)
      task.setRegisters(0);
    hasBudgets |= task.getRegisters() != 0;
  });
  bool fits = true;
  kernel.walk([&](TasksOp tasks) {
    int64_t launched = warps + getWorkerWarps(tasks);
    if (fits && launched > kMaxWarps)
      fits = overflow(tasks, "threads", launched * kWarpThreads,
                      kMaxWarps * kWarpThreads,
                      formatv("these tasks need {0} warps, and a program can "
                              "have {1}",
                              launched, kMaxWarps));
    // Once one block has budgets, Triton leaves any other's tasks 24 each.
    fits = fits && (!hasBudgets || shareOut(tasks, allWarps, each * allWarps));
  });
  kernel.walk(
      [&](DotOp dot) { fits = fits && checkAccumulator(dot, warps, each); });
  return fits;
}

} // namespace graft::tlx
