//===- ControlFlow.cpp - Loops, branches and regions ----------------------===//

#include "CodeGen/ControlFlow.h"

#include "CodeGen/Scheduler.h"
#include "Plan/Updates.h"
#include "Prepare/PreparedIR.h"
#include "mlir/Analysis/TopologicalSortUtils.h"

namespace graft::cpu {

static SmallVector<Slot> makeSlots(Kernel &k, ValueRange values) {
  SmallVector<Slot> slots;
  for (Value value : values) {
    if (isBlock(value))
      slots.push_back(
          {{},
           k.scratch.allocate(getElementTypeOrSelf(value), getShape(value))});
    else
      slots.push_back(
          {k.b.makeVariable(getRegisterType(k.b, value.getType())), {}});
  }
  return slots;
}

static void release(Kernel &k, ArrayRef<Slot> slots) {
  for (const Slot &slot : slots)
    if (slot.buffer)
      k.scratch.release(*slot.buffer);
}

/// Makes `values` stand for what is in `slots` now.
static void bind(Kernel &k, ValueRange values, ArrayRef<Slot> slots) {
  for (auto [value, slot] : llvm::zip(values, slots)) {
    if (slot.buffer)
      k.values.buffers[value] = *slot.buffer;
    else
      k.values.scalars[value] = k.b.read(slot.variable);
  }
}

/// Emits `region`, whose arguments are bound, leaving its results in `results`.
static void emitBlocks(Kernel &k, Region &region, ArrayRef<Slot> results) {
  auto &b = k.b;
  DenseMap<Block *, llvm::BasicBlock *> labels;
  DenseMap<Block *, SmallVector<Slot>> arguments;
  for (Block &block : llvm::drop_begin(region)) {
    labels[&block] = b.makeBlock("block");
    arguments[&block] = makeSlots(k, block.getArguments());
  }
  llvm::BasicBlock *exit = b.makeBlock("exit");
  DenseSet<Block *> emitted;
  for (Block *block : getBlocksSortedByDominance(region)) {
    emitted.insert(block);
    if (!block->isEntryBlock()) {
      b.SetInsertPoint(labels[block]);
      bind(k, block->getArguments(), arguments[block]);
    }
    Scheduler scheduler(k);
    scheduler.emitOps(*block);
    Operation *last = block->getTerminator();
    auto jump = [&](Block *to, ValueRange values) {
      if (emitted.contains(to))
        k.fail(last) << "supports loops only as scf.for and scf.while";
      scheduler.assign(arguments[to], values);
      b.CreateBr(labels[to]);
    };
    if (auto branch = dyn_cast<cf::BranchOp>(last)) {
      jump(branch.getDest(), branch.getDestOperands());
    } else if (auto choice = dyn_cast<cf::CondBranchOp>(last)) {
      llvm::BasicBlock *yes = b.makeBlock("then");
      llvm::BasicBlock *no = b.makeBlock("else");
      b.CreateCondBr(k.values.scalars.at(choice.getCondition()), yes, no);
      b.SetInsertPoint(yes);
      jump(choice.getTrueDest(), choice.getTrueDestOperands());
      b.SetInsertPoint(no);
      jump(choice.getFalseDest(), choice.getFalseDestOperands());
    } else {
      if (last->getNumSuccessors() > 0)
        k.fail(last) << "does not support " << last->getName().getStringRef();
      scheduler.assign(results, last->getOperands());
      b.CreateBr(exit);
    }
  }
  for (Block &block : llvm::drop_begin(region))
    release(k, arguments[&block]);
  b.SetInsertPoint(exit);
}

SmallVector<Reg> emitRegion(Kernel &k, Region &region,
                            ArrayRef<Reg> arguments) {
  for (auto [argument, value] : llvm::zip(region.getArguments(), arguments))
    k.values.scalars[argument] = value;
  Block &exit = *llvm::find_if(
      region, [](Block &block) { return block.getNumSuccessors() == 0; });
  ValueRange results = exit.getTerminator()->getOperands();
  if (isVectorizable(region)) {
    Scheduler(k).emitOps(exit);
    return llvm::map_to_vector(results,
                               [&](Value v) { return k.values.scalars.at(v); });
  }
  SmallVector<Slot> slots = makeSlots(k, results);
  emitBlocks(k, region, slots);
  return llvm::map_to_vector(
      slots, [&](const Slot &slot) { return k.b.read(slot.variable); });
}

void emitBody(Kernel &k, tt::FuncOp source) {
  auto &b = k.b;
  for (BlockArgument argument : source.getArguments()) {
    Type type = argument.getType();
    if (isBlock(argument) || tt::isTensorPointerType(type)) {
      k.fail(source) << "cannot pass an argument of type " << type;
      return;
    }
    Reg slot = k.runtime.getArgumentSlot(argument.getArgNumber());
    Reg value;
    if (isa<tt::TensorDescType>(type)) {
      Reg host = b.CreateLoad(b.getPtrTy(), slot);
      value = llvm::Constant::getNullValue(getRegisterType(b, type));
      for (unsigned field = 0; field < kOffsets; ++field)
        value = b.CreateInsertValue(
            value,
            b.CreateLoad(value->getType()->getStructElementType(field),
                         b.CreateConstGEP1_64(b.getInt64Ty(), host, field)),
            field);
    } else {
      value = fromMemory(b, b.CreateLoad(getMemoryType(b, type), slot), type);
    }
    k.values.scalars[argument] = value;
  }
  if (isObserver(source))
    k.runtime.call("graft_observe", {});
  k.pauses.beginProgram();
  emitBlocks(k, source.getBody(), {});
  k.pauses.endProgram(source);
  b.CreateRetVoid();
}

Slot Scheduler::makeResultSlot(Value result) {
  if (isBlock(result))
    return {{}, allocate(result)};
  return {k.b.makeVariable(getRegisterType(k.b, result.getType())), {}};
}

SmallVector<Slot> Scheduler::makeResultSlots(Operation *op) {
  return llvm::map_to_vector(
      op->getResults(), [&](Value result) { return makeResultSlot(result); });
}

void Scheduler::emitFor(scf::ForOp loop) {
  auto &b = k.b;
  SmallVector<Slot> carried;
  for (auto [result, initial] :
       llvm::zip(loop.getResults(), loop.getInitArgs())) {
    // A block that only passes through an inner loop stays where it is.
    if (overwrites.lookup(result) == initial && initial.hasOneUse()) {
      Buffer buffer = k.values.buffers.at(initial);
      carried.push_back({{}, k.values.buffers[result] = buffer});
    } else {
      carried.push_back(makeResultSlot(result));
    }
  }
  assign(carried, loop.getInitArgs());
  Reg first = k.values.scalars.at(loop.getLowerBound());
  Reg end = k.values.scalars.at(loop.getUpperBound());
  Variable counter = b.makeVariable(first->getType());
  b.write(counter, first);
  llvm::BasicBlock *head = b.makeBlock("for");
  llvm::BasicBlock *done = b.makeBlock("endfor");
  b.CreateCondBr(loop.getUnsignedCmp() ? b.CreateICmpULT(first, end)
                                       : b.CreateICmpSLT(first, end),
                 head, done);

  b.SetInsertPoint(head);
  Reg position = b.read(counter);
  k.values.scalars[loop.getInductionVar()] = position;
  bind(k, loop.getRegionIterArgs(), carried);
  Reg step = k.values.scalars.at(loop.getStep());
  k.position.enterLoop(loop, [&] {
    // A step of zero never ends, and must not divide.
    Reg one = llvm::ConstantInt::get(step->getType(), 1);
    return b.CreateUDiv(
        b.CreateSub(position, first),
        b.CreateBinaryIntrinsic(llvm::Intrinsic::umax, step, one));
  });
  k.pauses.beginTrip(loop);
  k.summary += "loop {\n";
  {
    Scheduler body(k);
    ValueRange yielded = loop.getYieldedValues();
    for (auto [next, current] : llvm::zip(yielded, loop.getRegionIterArgs()))
      if (isBlock(next))
        body.allowOverwrite(next, current);
    body.emitOps(*loop.getBody());

    // A block that moves to another position must be saved before any is set.
    SmallVector<Value> moved;
    for (auto [next, current] : llvm::zip(yielded, loop.getRegionIterArgs()))
      if (isBlock(next) && next != current &&
          llvm::is_contained(loop.getRegionIterArgs(), next) &&
          !llvm::is_contained(moved, next))
        moved.push_back(next);
    SmallVector<Slot> saved = makeSlots(k, moved);
    body.assign(saved, moved);
    bind(k, moved, saved);
    body.assign(carried, yielded);
    release(k, saved);
  }
  k.summary += "}\n";
  k.position.leaveLoop();
  b.write(counter, b.CreateAdd(position, step));
  // The position after the last may wrap, so the distance left is compared.
  b.CreateCondBr(b.CreateICmpUGT(b.CreateSub(end, position), step), head, done);
  b.SetInsertPoint(done);
  bind(k, loop.getResults(), carried);
}

/// Whether `loop` may be waiting for another program.
static bool maySpin(scf::WhileOp loop) {
  return loop
      .walk([](Operation *op) {
        auto load = dyn_cast<tt::LoadOp>(op);
        return WalkResult(failure(
            (load && load.getIsVolatile()) ||
            isa<tt::AtomicRMWOp, tt::AtomicCASOp, tt::AtomicLoadOp>(op)));
      })
      .wasInterrupted();
}

void Scheduler::emitWhile(scf::WhileOp loop) {
  auto &b = k.b;
  SmallVector<Slot> after = makeResultSlots(loop);
  SmallVector<Slot> before = makeSlots(k, loop.getBeforeArguments());
  assign(before, loop.getInits());
  llvm::BasicBlock *head = b.makeBlock("while");
  llvm::BasicBlock *body = b.makeBlock("do");
  llvm::BasicBlock *done = b.makeBlock("endwhile");
  Variable trips = b.makeVariable(b.getInt64Ty());
  b.write(trips, b.index(0));
  b.CreateBr(head);

  b.SetInsertPoint(head);
  bind(k, loop.getBeforeArguments(), before);
  Reg trip = b.read(trips);
  k.position.enterLoop(loop, [&] { return trip; });
  k.pauses.beginTrip(loop);
  k.summary += "loop {\n";
  {
    Scheduler test(k);
    test.emitOps(*loop.getBeforeBody());
    test.assign(after, loop.getConditionOp().getArgs());
  }
  b.CreateCondBr(k.values.scalars.at(loop.getConditionOp().getCondition()),
                 body, done);

  b.SetInsertPoint(body);
  bind(k, loop.getAfterArguments(), after);
  emitBlocks(k, loop.getAfter(), before);
  k.summary += "}\n";
  if (maySpin(loop))
    k.pauses.yield(loop);
  k.position.leaveLoop();
  b.write(trips, b.CreateAdd(trip, b.index(1)));
  b.CreateBr(head);

  b.SetInsertPoint(done);
  bind(k, loop.getResults(), after);
  release(k, before);
}

void Scheduler::emitIf(scf::IfOp branch) {
  SmallVector<Slot> results = makeResultSlots(branch);
  k.b.emitIf(
      k.values.scalars.at(branch.getCondition()),
      [&] { emitBlocks(k, branch.getThenRegion(), results); },
      [&] {
        if (branch.elseBlock())
          emitBlocks(k, branch.getElseRegion(), results);
      });
  bind(k, branch.getResults(), results);
}

void Scheduler::emitExecute(scf::ExecuteRegionOp region) {
  SmallVector<Slot> results = makeResultSlots(region);
  emitBlocks(k, region.getRegion(), results);
  bind(k, region.getResults(), results);
}

} // namespace graft::cpu
