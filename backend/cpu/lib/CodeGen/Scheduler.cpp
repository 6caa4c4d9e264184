//===- Scheduler.cpp - Gathers a block's ops into loop nests --------------===//

#include "CodeGen/Scheduler.h"

#include "Check/CheckOps.h"
#include "CodeGen/Access.h"
#include "CodeGen/Checks.h"
#include "CodeGen/Elementwise.h"
#include "CodeGen/Ops.h"
#include "CodeGen/Reduction.h"
#include "KernelABI.h"
#include "NativeCall.h"
#include "Prepare/PreparedIR.h"
#include "Products/ProductOps.h"

namespace graft::cpu {

using Kind = Task::Kind;

/// Longer loop bodies run out of registers.
constexpr size_t kMaxTasks = 12;
/// Each store is tested against every other access of its nest.
constexpr int64_t kMaxStores = 4;

static int64_t countStores(ArrayRef<Task> nest) {
  return llvm::count_if(nest, [](const Task &task) { return task.isStore(); });
}

static bool defines(ArrayRef<Task> nest, Value value) {
  Operation *op = value.getDefiningOp();
  return op &&
         llvm::any_of(nest, [&](const Task &task) { return task.op == op; });
}

void Scheduler::flush(function_ref<bool(ArrayRef<Task>)> isDue) {
  SmallVector<SmallVector<Task, 0>> kept;
  for (SmallVector<Task, 0> &nest : open) {
    if (!isDue || isDue(nest))
      k.b.emitPiece([&] { emitNest(k, nest); });
    else
      kept.push_back(nest);
  }
  open = std::move(kept);
  for (Operation *op : std::exchange(waiting, {}))
    emitScalarOp(op);
  if (open.empty())
    for (const Buffer &buffer : std::exchange(dying, {}))
      k.scratch.release(buffer);
}

bool Scheduler::isPending(Value value) const {
  return llvm::is_contained(waiting, value.getDefiningOp()) ||
         llvm::any_of(
             open, [&](ArrayRef<Task> nest) { return defines(nest, value); });
}

/// Whether `next` may be written into the buffer of `carried`. If so, this
/// emits the open nests that must read `carried` first.
bool Scheduler::canOverwrite(Value next, Value carried, const Workload *work) {
  Operation *op = next.getDefiningOp();
  for (Operation *reader : k.plan.getReaders(carried)) {
    reader = op->getBlock()->findAncestorOpInBlock(*reader);
    if (reader == op
            ? !work || work->others.contains(carried) || op->getNumResults() > 1
            : op->isBeforeInBlock(reader))
      return false;
  }
  flush([&](ArrayRef<Task> nest) {
    Workload earlier(k.plan, nest);
    // A reduction may join a nest that runs before this one. A staged store
    // computes its addresses again after the nest.
    return earlier.others.contains(carried) ||
           (!work && earlier.inOrder.contains(carried)) ||
           (countStores(nest) > 0 && k.plan.isRevisited(carried));
  });
  return true;
}

void Scheduler::releaseAfterLastUse(Value block, const Buffer &buffer) {
  if (Operation *last = k.plan.getLastReader(block))
    lastUses[last].push_back(buffer);
  else if (k.plan.getReaders(block).empty())
    lastUses[block.getDefiningOp()].push_back(buffer);
}

/// Gives `block` a buffer. `work` is what its op reads; it is null unless the
/// op writes each element just after reading that position.
Buffer Scheduler::allocate(Value block, const Workload *work) {
  Buffer buffer;
  if (Value carried = overwrites.lookup(block);
      carried && canOverwrite(block, carried, work)) {
    buffer = k.values.buffers.at(carried);
  } else {
    buffer = k.scratch.allocate(getElementTypeOrSelf(block), getShape(block),
                                k.plan.isDotOperand(block));
    releaseAfterLastUse(block, buffer);
  }
  return k.values.buffers[block] = buffer;
}

void Scheduler::add(Task task) {
  Workload work(k.plan, task);
  if (llvm::any_of(waiting, [&](Operation *op) {
        return work.others.contains(op->getResult(0));
      }))
    flush();
  flush([&](ArrayRef<Task> nest) {
    int64_t stores = countStores(nest);
    auto isDefined = [&](Value value) { return defines(nest, value); };
    if (llvm::any_of(work.others, isDefined))
      return true;
    if (nest.front().getShape() != task.getShape())
      return stores > 0 || task.isStore() ||
             llvm::any_of(work.inOrder, isDefined);
    return nest.size() >= kMaxTasks || stores >= kMaxStores ||
           (!work.loads.empty() &&
            (stores > 0 ||
             Workload(k.plan, nest).loads.size() >= kMaxFusedLoads));
  });
  if (task.kind == Kind::Define)
    task.buffer = allocate(task.value, &work);
  if (task.kind == Kind::Reduce || task.kind == Kind::Scan)
    for (Value result : task.op->getResults())
      if (isBlock(result))
        allocate(result);
  auto *nest = llvm::find_if(open, [&](ArrayRef<Task> other) {
    return other.front().getShape() == task.getShape();
  });
  (nest == open.end() ? open.emplace_back() : *nest).push_back(task);
}

/// Emits `op` if it is a pure function of scalars.
bool Scheduler::emitScalarOp(Operation *op) {
  auto &b = k.b;
  if (op->getNumResults() != 1 || isBlock(op->getResult(0)) ||
      !(isElementwise(op) ||
        isa<arith::ConstantOp, ub::PoisonOp, tt::GetProgramIdOp,
            tt::GetNumProgramsOp, UnrealizedConversionCastOp>(op)))
    return false;
  if (llvm::any_of(op->getOperands(), [&](Value v) { return isPending(v); })) {
    waiting.push_back(op);
    return true;
  }
  auto x = llvm::map_to_vector(op->getOperands(),
                               [&](Value v) { return k.values.scalars.at(v); });
  auto readGrid = [&](size_t table, int axis) {
    return b.CreateLoad(b.getInt32Ty(),
                        k.runtime.getField(table + axis * sizeof(int32_t)));
  };
  Reg result;
  if (isElementwise(op)) {
    result = emitElementwise(k, op, x);
  } else if (auto id = dyn_cast<tt::GetProgramIdOp>(op)) {
    result = readGrid(offsetof(Program, id), id.getAxisAsInt());
  } else if (auto count = dyn_cast<tt::GetNumProgramsOp>(op)) {
    result = readGrid(offsetof(Program, count), count.getAxisAsInt());
  } else if (auto field = op->getAttrOfType<IntegerAttr>(kFieldAttr)) {
    result = b.CreateExtractValue(x[0], static_cast<unsigned>(field.getInt()));
  } else if (isa<UnrealizedConversionCastOp>(op)) {
    result =
        llvm::PoisonValue::get(getRegisterType(b, op->getResult(0).getType()));
    if (x.size() != kFieldCount)
      k.fail(op) << "does not support the op " << op->getName().getStringRef();
    else
      for (auto [i, value] : llvm::enumerate(x))
        result = b.CreateInsertValue(result, value, static_cast<unsigned>(i));
  } else {
    result = emitConstant(k, op);
  }
  k.values.scalars[op->getResult(0)] = result;
  return true;
}

void Scheduler::emitOwnLoops(Operation *op) {
  std::optional<Workload> work;
  if (auto dot = dyn_cast<tt::DotOp>(op)) {
    work.emplace(k.plan, getShape(dot));
    work->add(dot.getC());
    Workload factors(k.plan, ArrayRef<int64_t>());
    factors.add(dot.getA());
    factors.add(dot.getB());
    work->others.insert_range(factors.others);
  } else if (isNamed(op, kSumsOp)) {
    work.emplace(k.plan, getShape(op->getResult(0)));
    for (Value addend : op->getOperands())
      work->add(addend);
  }
  for (Value result : op->getResults())
    if (isBlock(result))
      allocate(result, work ? &*work : nullptr);

  if (auto dot = dyn_cast<tt::DotOp>(op))
    emitDot(k, dot);
  else if (isProductOp(op))
    emitProductOp(k, op);
  else if (auto trans = dyn_cast<tt::TransOp>(op))
    emitTileTranspose(k, trans);
  else if (auto scan = dyn_cast<tt::ScanOp>(op))
    emitReverseScan(k, scan);
  else if (auto histogram = dyn_cast<tt::HistogramOp>(op))
    emitHistogram(k, histogram);
  else if (auto map = dyn_cast<tt::MapElementwiseOp>(op))
    emitMap(k, map);
  else if (auto print = dyn_cast<tt::PrintOp>(op))
    emitPrint(k, print);
  else if (auto check = dyn_cast<tt::AssertOp>(op))
    emitAssert(k, check);
  else if (isa<tt::AtomicRMWOp, tt::AtomicCASOp, tt::AtomicLoadOp,
               tt::AtomicStoreOp, tt::AtomicPollOp>(op))
    emitAtomic(k, op);
  else if (isNamed(op, kCheckOp))
    emitCheck(k, op);
  else if (isNamed(op, kAccessOp))
    emitAccessCheck(k, op);
  else if (isNamed(op, kEventOp))
    emitEvent(k, op);
  else if (isNativeCall(op))
    emitNativeCall(k, op);
  else if (auto unsplat = dyn_cast<tt::UnsplatOp>(op))
    k.values.scalars[unsplat] = LaneEvaluator(k).get(
        unsplat.getSrc(), Frame(k, getShape(unsplat.getSrc()), 1).origin);
  else {
    auto call = dyn_cast<tt::ExternElementwiseOp>(op);
    k.fail(op) << "does not support "
               << (call ? call.getSymbol() : op->getName().getStringRef());
    for (Value result : op->getResults())
      k.values.scalars[result] =
          llvm::PoisonValue::get(getRegisterType(k.b, result.getType()));
  }
}

void Scheduler::emitOp(Operation *op) {
  if (emitScalarOp(op))
    return;
  if (isLazy(op) &&
      !(isTileTranspose(op) && k.plan.isStored(op->getResult(0)))) {
    auto load = dyn_cast<tt::LoadOp>(op);
    bool isVolatile = load && load.getIsVolatile();
    if (isVolatile)
      flush();
    for (Value result : op->getResults())
      if (k.plan.isStored(result))
        add({Kind::Define, op, result});
    if (isVolatile)
      flush();
    return;
  }
  if (auto scan = dyn_cast<tt::ScanOp>(op);
      isa<tt::ReduceOp>(op) || (scan && !scan.getReverse())) {
    bool hasEffects = !isMemoryEffectFree(op);
    if (hasEffects)
      flush();
    add({scan ? Kind::Scan : Kind::Reduce, op, op->getOperand(0)});
    if (hasEffects)
      flush();
    return;
  }
  auto store = dyn_cast<tt::StoreOp>(op);
  // The runtime has made it, for the `kAccessOp` before it.
  if (store && k.options.check)
    return;
  if (store && isBlock(store.getPtr())) {
    add({Kind::Store, op, store.getValue()});
    return;
  }

  auto load = dyn_cast<tt::LoadOp>(op);
  if (!load || load.getIsVolatile() || llvm::any_of(open, countStores) ||
      llvm::any_of(op->getOperands(), [&](Value v) { return isPending(v); }))
    flush();
  auto get = [&](Value value) {
    return value ? k.values.scalars.at(value) : nullptr;
  };
  if (load) {
    Reg value = emitScalarLoad(k, op, get(load.getPtr()), get(load.getMask()),
                               get(load.getOther()));
    k.values.scalars[load] = value;
  } else if (store) {
    emitScalarStore(k, get(store.getPtr()), get(store.getMask()),
                    get(store.getValue()));
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    emitFor(loop);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    emitWhile(loop);
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    emitIf(branch);
  } else if (auto region = dyn_cast<scf::ExecuteRegionOp>(op)) {
    emitExecute(region);
  } else {
    k.b.emitPiece([&] { emitOwnLoops(op); });
  }
}

void Scheduler::emitOps(Block &block) {
  for (Operation &op : block.without_terminator()) {
    emitOp(&op);
    llvm::append_range(dying, lastUses.lookup(&op));
    if (open.empty())
      flush();
  }
  flush();
  // The terminator reads these, so they live until the scheduler is destroyed.
  dying = lastUses.lookup(block.getTerminator());
}

void Scheduler::assign(ArrayRef<Slot> slots, ValueRange values) {
  SmallVector<Buffer> released = std::exchange(dying, {});
  for (auto [slot, value] : llvm::zip(slots, values)) {
    if (!slot.buffer)
      k.b.write(slot.variable, k.values.scalars.at(value));
    else if (!k.plan.isStored(value) ||
             k.values.buffers.at(value).offset != slot.buffer->offset)
      add({Kind::Copy, nullptr, value, *slot.buffer});
  }
  flush();
  dying = released;
}

} // namespace graft::cpu
