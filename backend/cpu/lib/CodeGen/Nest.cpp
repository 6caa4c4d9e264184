//===- Nest.cpp - One loop nest that does the work of several ops ---------===//
//
// At each place in a row, a probe finds how far all addresses keep their stride
// and all masks stay true, or stay false. A loop without masks covers that many
// whole vectors; a vector in which something changes takes the general body.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Nest.h"

#include "CodeGen/Access.h"
#include "CodeGen/Reduction.h"

namespace graft::cpu {

using Kind = Task::Kind;

/// When a row's work costs no more than this, probing each row would show.
constexpr int64_t kMaxCheapRowCost = 400;
constexpr unsigned kMaxRepeatedCost = 40;

void Task::addInputs(const Plan &plan, Inputs &inputs) const {
  if (kind == Kind::Define) {
    inputs.addDefinition(plan, value);
    return;
  }
  if (kind == Kind::Copy) {
    inputs.add(plan, value);
    return;
  }
  for (OpOperand &operand : op->getOpOperands())
    if (kind != Kind::StoreStaged || operand.getOperandNumber() != 1)
      inputs.add(plan, operand.get());
  for (Region &combiner : op->getRegions()) {
    combiner.walk([&](Operation *nested) {
      inputs.cost += nested->getNumResults() ? getCost(nested) : 0;
      for (Value operand : nested->getOperands())
        if (!combiner.isAncestor(operand.getParentRegion()))
          inputs.others.insert(operand);
    });
  }
}

namespace {
class Nest {
public:
  Nest(Kernel &k, ArrayRef<Task> tasks);
  void emit();

private:
  int64_t chooseWidth();
  bool isLinearEverywhere(const Index &index) const;
  Reg mayOverlap(Probe &tile, const Access &store);
  Reg isWholeTileFull(Probe &tile);
  void emitRows(function_ref<void(const Point &)> body);
  void emitProbedRow(const Point &row, Probe &tile);
  void emitStep(const Point &point, Span span);
  bool isReadLater(const Task &task) const;
  void describe();

  Kernel &k;
  ArrayRef<Task> tasks;
  Inputs inputs;
  /// The loads, then the store.
  SmallVector<Access, 0> accesses;
  std::optional<Frame> frame;
  SmallVector<Reduction, 0> reductions;
  /// Whether the store's values go to `stage`, to be stored afterwards.
  Reg isStaged = nullptr;
  Buffer stage;
};
} // namespace

Nest::Nest(Kernel &k, ArrayRef<Task> tasks)
    : k(k), tasks(tasks), inputs(tasks.front().getShape()) {
  for (const Task &task : tasks)
    task.addInputs(k.plan, inputs);
  unsigned dim = getInnerDim(inputs.shape);
  for (const View &load : inputs.loads)
    accesses.emplace_back(k, load.value.getDefiningOp(), load.dims, dim);
  const Task &last = tasks.back();
  if (last.kind == Kind::Store || last.kind == Kind::StoreStaged)
    accesses.emplace_back(k, last.op, View::of(last.value).dims, dim);
  frame.emplace(k, inputs.shape, chooseWidth());
}

int64_t Nest::chooseWidth() {
  int64_t width = inputs.getWidth(k.machine);
  int64_t oneVector = k.machine.vectorBytes / 4;
  unsigned dim = getInnerDim(inputs.shape);
  auto limit = [&](int64_t most) { width = std::min(width, most); };
  for (const Access &access : accesses) {
    limit(inputs.shape[dim]);
    if (!access.isContiguous() && !k.options.check)
      limit(oneVector);
    if (auto load = dyn_cast<tt::LoadOp>(access.op); load && load.getIsVolatile())
      limit(1);
    // A vector that straddles the end of a period is slow.
    if (auto period = k.strides.getShortestPeriod(access.address.expr, dim))
      limit(llvm::isPowerOf2_64(*period) ? *period : 2 * oneVector);
  }
  for (const Task &task : tasks)
    if (auto reduce = dyn_cast<tt::ReduceOp>(task.op);
        task.kind == Kind::Reduce)
      limit(Reduction::getMaxWidth(inputs.shape, reduce.getAxis(),
                                   reduce.getCombineOp()));
  return width;
}

bool Nest::isLinearEverywhere(const Index &index) const {
  return k.strides.isLinearEverywhere(index.expr, index.conditions,
                                      inputs.shape.size());
}

/// A block is loaded whole before any of it is stored. One loop can do both if
/// the store is elsewhere, or if each lane overwrites just what it has read.
Reg Nest::mayOverlap(Probe &tile, const Access &store) {
  auto &b = k.b;
  auto getExtent = [&](const Access &access) {
    Range range = tile.getRange(access.address.expr);
    range.greatest = b.CreateAdd(range.greatest, k.index(access.bytes));
    range.isValid = b.CreateAnd(
        range.isValid, tile.holdsEverywhere(access.address.conditions));
    return range;
  };
  Range written = getExtent(store);
  Reg isDistinct = b.getTrue();
  Reg covered = k.index(store.bytes);
  SmallVector<Reg> strides(inputs.shape.size());
  auto getStride = [&](const Access &access, unsigned dim) {
    return tile.evaluate(
        k.strides.getStride(access.address.expr, dim).value_or(0));
  };
  for (unsigned dim = inputs.shape.size(); dim-- > 0;) {
    strides[dim] = getStride(store, dim);
    if (inputs.shape[dim] == 1)
      continue;
    isDistinct = b.CreateAnd(isDistinct, b.CreateICmpSGE(strides[dim], covered));
    covered = b.CreateAdd(
        covered, b.CreateMul(strides[dim], k.index(inputs.shape[dim] - 1)));
  }

  Reg isSafe = written.isValid;
  for (const Access &load : ArrayRef(accesses).drop_back()) {
    Range read = getExtent(load);
    Reg isSame = b.CreateAnd({b.getInt1(load.bytes == store.bytes), isDistinct,
                              b.CreateICmpEQ(read.least, written.least)});
    for (auto [dim, stride] : llvm::enumerate(strides))
      isSame = b.CreateAnd(isSame, b.CreateICmpEQ(getStride(load, dim), stride));
    isSafe = b.CreateAnd(
        {isSafe, read.isValid,
         b.CreateOr({isSame, b.CreateICmpULE(read.greatest, written.least),
                     b.CreateICmpULE(written.greatest, read.least)})});
  }
  return b.CreateNot(isSafe);
}

/// False if that cannot be told before the loops, or is not worth telling.
Reg Nest::isWholeTileFull(Probe &tile) {
  auto &b = k.b;
  bool isCertain = true;
  for (const Access &access : accesses) {
    if (access.isLinear() && !isLinearEverywhere(access.address))
      return b.getFalse();
    for (const Bound &bound : access.bounds)
      if (!isLinearEverywhere({bound.expr, bound.conditions}))
        return b.getFalse();
    isCertain &= access.bounds.empty() &&
                 (!access.isLinear() ||
                  (access.address.conditions.empty() &&
                   !access.address.expr.contains([](const Atom &atom) {
                     return atom.kind == Atom::Kind::Element;
                   })));
  }
  if (isCertain)
    return b.getTrue();
  int64_t length = inputs.shape[frame->dim];
  int64_t rowCost = (inputs.cost + 1) * length / (k.machine.vectorBytes / 4);
  if (llvm::product_of(inputs.shape) < 4 * length ||
      rowCost > kMaxCheapRowCost || inputs.cost > kMaxRepeatedCost ||
      tasks.back().kind == Kind::StoreStaged)
    return b.getFalse();

  Reg isFull = b.getTrue();
  for (const Access &access : accesses) {
    if (access.isLinear())
      isFull = b.CreateAnd({isFull, tile.getRange(access.address.expr).isValid,
                            tile.holdsEverywhere(access.address.conditions)});
    for (const Bound &bound : access.bounds) {
      Range slack = tile.getRange(bound.expr);
      isFull = b.CreateAnd({isFull, slack.isValid, b.CreateIsNotNeg(slack.least),
                            tile.holdsEverywhere(bound.conditions)});
    }
  }
  return isFull;
}

bool Nest::isReadLater(const Task &task) const {
  return task.kind == Kind::Copy || k.plan.isRevisited(task.value) ||
         llvm::any_of(k.plan.getReaders(task.value), [&](Operation *reader) {
           return llvm::none_of(
               tasks, [&](const Task &other) { return other.op == reader; });
         });
}

void Nest::emitStep(const Point &point, Span span) {
  Lanes lanes(k, frame->width);
  auto emitLoad = [&](tt::LoadOp load) {
    return llvm::find_if(accesses, [&](const Access &access) {
             return access.op == load;
           })->load(lanes, point, span);
  };
  lanes.emitLoad = emitLoad;
  for (const Access &access : accesses)
    access.assume(lanes, point, span);

  Reduction *reduction = reductions.begin();
  for (const Task &task : tasks) {
    if (task.kind == Kind::Reduce) {
      (reduction++)->step(lanes, point);
    } else if (task.kind == Kind::Define || task.kind == Kind::Copy) {
      Reg value = task.kind == Kind::Define ? lanes.compute(task.value, point)
                                            : lanes.get(task.value, point);
      lanes.set(task.value, point, value);
      if (isReadLater(task))
        lanes.write(task.buffer, point, value);
    } else if (span != Span::Off || accesses.back().bounds.empty()) {
      Reg value = task.kind == Kind::Store ? lanes.get(task.value, point)
                                           : lanes.read(task.buffer, point);
      k.emitIf(
          k.b.CreateNot(isStaged),
          [&] { accesses.back().store(lanes, point, span, value); },
          [&] { lanes.write(stage, point, value); }, /*isLikely=*/true);
    }
  }
}

void Nest::emitRows(function_ref<void(const Point &)> body) {
  frame->forEachRow([&](const Point &row) {
    for (Reduction &reduction : reductions)
      reduction.beginRow();
    body(row);
    for (Reduction &reduction : reductions)
      reduction.endRow(row);
  });
}

void Nest::emitProbedRow(const Point &row, Probe &tile) {
  auto &b = k.b;
  int64_t length = inputs.shape[frame->dim];
  int64_t step = frame->step;
  Variable position = k.makeVariable(b.getInt64Ty());
  k.write(position, k.index(0));
  llvm::BasicBlock *head = k.makeBlock("probe");
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Reg start = length == step ? k.index(0) : k.read(position);
  Point here = frame->at(row, start);
  Probe probe(*frame, here, &tile);

  Reg full = b.CreateSub(k.index(length), start);
  Reg off = full;
  bool hasBounds = false;
  for (Access &access : accesses) {
    access.start(probe, here);
    Reg accessOff = k.index(0);
    for (const Bound &bound : access.bounds) {
      auto [whileTrue, whileFalse] = probe.getRuns(bound);
      full = k.min(full, whileTrue);
      accessOff = k.max(accessOff, whileFalse);
      hasBounds = true;
    }
    if (access.isLinear()) {
      access.run = probe.getRun(access.address.expr, access.address.conditions);
      full = k.min(full, access.run);
    }
    if (!access.bounds.empty() || access.isLinear())
      off = k.min(off, access.bounds.empty() ? access.run : accessOff);
  }
  bool skipsOff = hasBounds && llvm::product_of(inputs.shape) > 2 * step;

  auto cover = [&](Reg run, Span span) {
    Reg end = length == step ? k.index(length)
                             : b.CreateAdd(start, b.CreateAnd(run, -step));
    bool isIdle = span == Span::Off && tasks.size() == 1 &&
                  isa<tt::StoreOp>(tasks.back().op) &&
                  !accesses.back().bounds.empty();
    if (!isIdle)
      k.emitLoop(start, end, step,
                 [&](Reg at) { emitStep(frame->at(row, at), span); });
    k.write(position, end);
  };
  auto coversOne = [&](Reg run) { return b.CreateICmpSGE(run, k.index(step)); };
  k.emitIf(
      coversOne(full), [&] { cover(full, Span::Full); },
      [&] {
        k.emitIf(
            skipsOff ? coversOne(off) : b.getFalse(),
            [&] { cover(off, Span::Off); },
            [&] {
              emitStep(here, Span::Edge);
              k.write(position, b.CreateAdd(start, k.index(step)));
            });
      });
  llvm::BasicBlock *done = k.makeBlock("done");
  b.CreateCondBr(length == step
                     ? b.getFalse()
                     : b.CreateICmpSLT(k.read(position), k.index(length)),
                 head, done);
  b.SetInsertPoint(done);
}

void Nest::describe() {
  llvm::raw_string_ostream os(k.summary);
  auto printOp = [&](Operation *op) {
    os << op->getName().stripDialect();
    if (auto file = op->getLoc()->findInstanceOf<FileLineColRange>())
      os << " (line " << file.getStartLine() << ")";
  };
  os << "for ";
  llvm::interleave(inputs.shape, os, "x");
  os << " by " << frame->width << ":\n";
  for (const Access &access : accesses) {
    os << "  ";
    printOp(access.op);
    os << (access.isContiguous() ? ": contiguous"
           : access.isLinear()   ? ": strided"
                                 : ": general")
       << ", " << access.bounds.size() << " bounds\n";
    if (!access.isLinear() && frame->width > 1 && !k.options.general)
      access.op->emitRemark("this ")
          << (isa<tt::LoadOp>(access.op) ? "load" : "store")
          << " takes the general path: its addresses are not evenly spaced "
             "along any dimension";
  }
  for (const Task &task : tasks) {
    if (isa<tt::StoreOp>(task.op) && task.kind != Kind::Copy)
      continue;
    os << "  ";
    printOp(task.op);
    if (task.kind != Kind::Reduce && isReadLater(task))
      os << " -> scratch+" << task.buffer.offset;
    os << "\n";
  }
}

void Nest::emit() {
  const Task &last = tasks.back();
  bool mayNeedStage = last.kind == Kind::Store && accesses.size() > 1 &&
                      llvm::product_of(inputs.shape) > frame->width;
  if (mayNeedStage)
    stage = k.scratch.allocate(getElementTypeOrSelf(last.value), inputs.shape);
  Task storeStaged{Kind::StoreStaged, last.op, last.value, stage};
  if (mayNeedStage && !llvm::all_of(accesses, [&](const Access &access) {
        return isLinearEverywhere(access.address);
      })) {
    SmallVector<Task> loads(tasks);
    loads.back() = {Kind::Copy, last.value.getDefiningOp(), last.value, stage};
    emitNest(k, loads);
    emitNest(k, storeStaged);
    k.scratch.release(stage);
    return;
  }

  if (last.kind != Kind::StoreStaged || !isStaged)
    describe();
  for (const Task &task : tasks)
    if (task.kind == Kind::Reduce)
      reductions.emplace_back(*frame, cast<tt::ReduceOp>(task.op));
  Probe tile(*frame, frame->origin);
  for (const Access &access : accesses) {
    emitWrapChecks(k, access.op);
    if (access.isLinear())
      tile.hoist(access.address.conditions);
    for (const Bound &bound : access.bounds)
      tile.hoist(bound.conditions);
  }
  isStaged = mayNeedStage ? mayOverlap(tile, accesses.back()) : k.b.getFalse();

  auto emitFullRow = [&](const Point &row) {
    Probe probe(*frame, row, &tile);
    for (Access &access : accesses)
      access.start(probe, row);
    k.emitLoop(inputs.shape[frame->dim], frame->step,
               [&](Reg at) { emitStep(frame->at(row, at), Span::Full); });
  };
  k.emitIf(
      isWholeTileFull(tile), [&] { emitRows(emitFullRow); },
      [&] { emitRows([&](const Point &row) { emitProbedRow(row, tile); }); });
  for (Reduction &reduction : reductions)
    reduction.finish();

  if (mayNeedStage) {
    k.emitIf(
        k.b.CreateNot(isStaged), [] {},
        [&] {
          Nest rare(k, storeStaged);
          rare.isStaged = k.b.getFalse();
          rare.emit();
        },
        /*isLikely=*/true);
    k.scratch.release(stage);
  }
}

void emitNest(Kernel &k, ArrayRef<Task> tasks) { Nest(k, tasks).emit(); }

} // namespace graft::cpu
