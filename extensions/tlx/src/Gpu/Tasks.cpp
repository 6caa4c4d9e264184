//===- Tasks.cpp - Carries tasks through Triton's passes ------------------===//

#include "Gpu/Tasks.h"

#include "Gpu/Marker.h"
#include "Gpu/Ptx.h"
#include "Resources.h"
#include "graft/Dialect/TTG/Ops.h"
#include "graft/Support/Report.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

#include <numeric>

using namespace mlir;

namespace graft::tlx {

static bool holdsBlocks(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return llvm::any_of(op->getResultTypes(),
                            llvm::IsaPred<RankedTensorType>)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static tt::FuncOp outline(TaskOp task, SymbolTable &symbols,
                          ImplicitLocOpBuilder &caller) {
  SetVector<Value> taken;
  getUsedValuesDefinedAbove(task.getBody(), taken);
  ValueRange operands = taken.getArrayRef();
  ImplicitLocOpBuilder b(task.getLoc(), task.getContext());
  auto function = tt::FuncOp::create(
      b, "tlx_task", b.getFunctionType(operands.getTypes(), {}));
  function.setPrivate();
  function->setAttr("noinline", b.getBoolAttr(true));
  symbols.insert(function);
  b.setInsertionPointToStart(function.addEntryBlock());
  moveOps(task.getBody().front(), tt::ReturnOp::create(b, ValueRange()));
  for (auto [outer, inner] : llvm::zip(operands, function.getArguments()))
    replaceAllUsesInRegionWith(outer, inner, function.getBody());
  tt::CallOp::create(caller, function.getName(), TypeRange(), operands);
  return function;
}

void outlineTasks(tt::FuncOp kernel, int64_t warps) {
  SymbolTable symbols(kernel->getParentOp());
  llvm::json::Object ownWarps;
  kernel.walk([&](TasksOp tasks) {
    if (tasks.getWorkers().empty()) {
      moveOps(tasks.getDefaultTask().getBody().front(), tasks);
      return tasks.erase();
    }
    ImplicitLocOpBuilder b(tasks.getLoc(), tasks);
    auto holder = scf::IfOp::create(
        b, Marker::create(b, MarkerKind::Tasks, {}, b.getI1Type()),
        /*withElseRegion=*/false);
    b.setInsertionPoint(holder.thenYield());
    SmallVector<NamedAttribute> workers;
    for (TaskOp task : tasks.getWorkers()) {
      tt::FuncOp function = outline(task, symbols, b);
      workers.emplace_back(function.getName(), task->getAttrDictionary());
      if (task.getWarpsAttr().getInt() != warps && holdsBlocks(function))
        ownWarps[function.getName()] = task.getWarps();
    }
    moveOps(tasks.getDefaultTask().getBody().front(), holder.thenYield());
    b.setInsertionPoint(holder);
    Operation *unnamed = holder.getCondition().getDefiningOp();
    holder.getConditionMutable().assign(
        Marker::create(b, MarkerKind::Tasks, {}, b.getI1Type(), workers));
    unnamed->erase();
    tasks.erase();
  });
  publish("warps", std::move(ownWarps));
}

static Operation *createTask(ImplicitLocOpBuilder &b, DictionaryAttr facts) {
  auto task = TaskOp::create(b, TypeRange(), ValueRange(), facts.getValue());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&task.getBody());
  return YieldOp::create(b);
}

static LogicalResult restore(const Marker &marker, SymbolTable &symbols) {
  auto holder = marker.op->hasOneUse()
                    ? dyn_cast<scf::IfOp>(*marker.op->user_begin())
                    : scf::IfOp();
  if (!holder || holder.getNumResults())
    return emitError(marker.op->getLoc(), "a pass has taken these tasks apart");
  ImplicitLocOpBuilder b(holder.getLoc(), holder);
  auto tasks = TasksOp::create(b);
  b.createBlock(&tasks.getBody());
  for (auto call :
       llvm::make_early_inc_range(holder.thenBlock()->getOps<tt::CallOp>())) {
    auto facts = marker.fields.getAs<DictionaryAttr>(call.getCallee());
    if (!facts)
      continue;
    auto function = symbols.lookup<tt::FuncOp>(call.getCallee());
    IRMapping mapping;
    mapping.map(function.getArguments(), call.getOperands());
    OpBuilder inside(createTask(b, facts));
    for (Operation &op : function.getBody().front().without_terminator())
      inside.clone(op, mapping);
    call.erase();
  }
  if (tasks.getWorkers().size() != marker.fields.size())
    return emitError(holder.getLoc(), "a pass has taken these tasks apart");
  // The workers may take scalars that a pass has sunk among their calls.
  SetVector<Value> taken;
  getUsedValuesDefinedAbove(tasks.getBody(), taken);
  for (size_t index = 0; index < taken.size(); ++index)
    if (Operation *op = taken[index].getDefiningOp();
        op && op->getParentOp() == holder)
      taken.insert_range(op->getOperands());
  for (Operation &op : llvm::make_early_inc_range(*holder.thenBlock()))
    if (llvm::any_of(op.getResults(),
                     [&](Value result) { return taken.contains(result); }))
      op.moveBefore(tasks);
  auto own = TaskOp::create(b, true, 1, 0, 0);
  YieldOp::create(b);
  b.createBlock(&own.getBody());
  moveOps(*holder.thenBlock(), YieldOp::create(b));
  holder.erase();
  marker.op->erase();
  return success();
}

LogicalResult restoreTasks(tt::FuncOp kernel) {
  SymbolTable symbols(kernel->getParentOp());
  std::vector<Marker> markers = Marker::findAll(kernel, MarkerKind::Tasks);
  for (const Marker &marker : markers)
    if (failed(restore(marker, symbols)))
      return failure();
  for (const Marker &marker : markers)
    for (NamedAttribute worker : marker.fields)
      if (Operation *function = symbols.lookup(worker.getName()))
        symbols.erase(function);
  return success();
}

static void specialize(TasksOp tasks, int64_t workerWarps) {
  SmallVector<TaskOp> workers = tasks.getWorkers();
  Block &own = tasks.getDefaultTask().getBody().front();
  SetVector<Value> captures;
  SmallVector<int32_t> warps, registers;
  for (TaskOp task : workers) {
    SetVector<Value> taken;
    getUsedValuesDefinedAbove(task.getBody(), taken);
    for (Value value : taken) {
      auto constant = value.getDefiningOp<arith::ConstantOp>();
      if (!constant) {
        captures.insert(value);
        continue;
      }
      Operation *copy =
          OpBuilder::atBlockBegin(&task.getBody().front()).clone(*constant);
      replaceAllUsesInRegionWith(value, copy->getResult(0), task.getBody());
    }
    warps.push_back(static_cast<int32_t>(task.getWarps()));
    if (task.getRegisters())
      registers.push_back(static_cast<int32_t>(task.getRegisters()));
  }
  // Triton would give a group that is idle fewer registers than it can have.
  for (int64_t idle = workerWarps - std::reduce(warps.begin(), warps.end());
       !registers.empty() && idle >= kGroupWarps; idle -= kGroupWarps) {
    warps.push_back(kGroupWarps);
    registers.push_back(kLeastBudget);
  }
  ImplicitLocOpBuilder b(tasks.getLoc(), tasks);
  auto made = ttg::WarpSpecializeOp::create(b, captures.getArrayRef(), warps,
                                            registers);
  moveOps(own, &made.getDefaultRegion().front().back());
  for (auto [task, partition] : llvm::zip(workers, made.getPartitions())) {
    moveOps(task.getBody().front(), &partition.front().back());
    for (auto [outer, inner] : llvm::zip(captures, partition.getArguments()))
      replaceAllUsesInRegionWith(outer, inner, partition);
  }
}

void specializeWarps(tt::FuncOp kernel) {
  int64_t workerWarps = getWorkerWarps(kernel);
  kernel.walk([&](TasksOp tasks) {
    specialize(tasks, workerWarps);
    tasks.erase();
  });
}

void syncClusterWithWorkers(ImplicitLocOpBuilder &b, int64_t workerWarps) {
  if (!workerWarps)
    return ptx::syncCluster(b);
  auto made = ttg::WarpSpecializeOp::create(
      b, {}, SmallVector<int32_t>(workerWarps / kGroupWarps, kGroupWarps));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&made.getDefaultRegion().front());
  ptx::syncCluster(b);
  for (Region &partition : made.getPartitions()) {
    b.setInsertionPointToStart(&partition.front());
    ptx::syncCluster(b);
  }
}

} // namespace graft::tlx
