//===- Nest.cpp - One loop nest that does the work of several ops ---------===//
//
// At each place in a row, the code measures how far all addresses keep their
// stride and all masks stay true, or stay false. A loop without masks covers
// that many whole vectors. A vector in which something changes is an edge, and
// takes the body that assumes nothing. Plan/NestPlan.h makes the choices.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Nest.h"

#include "CodeGen/Access.h"
#include "CodeGen/Counters.h"
#include "CodeGen/NestPrefetcher.h"
#include "CodeGen/Overlap.h"
#include "CodeGen/Reduction.h"
#include "CodeGen/Segments.h"

namespace graft::cpu {

using Kind = Task::Kind;

constexpr int64_t kLanesAhead = 512;

namespace {
/// Emits the loops that a NestPlan describes.
class NestEmitter {
public:
  /// `staged` has a `StoreStaged` task for each store if the plan stages them
  /// on overlap, and is otherwise empty.
  NestEmitter(Kernel &k, const NestPlan &plan, ArrayRef<Task> staged);
  /// Returns a flag that is true if the stores are still to be made.
  Reg emit();

private:
  void emitTests();
  Reg usesPlainLoops();
  void emitRows(function_ref<void(const Point &)> body);
  void emitPlainRow(const Point &row);
  void emitMaskedRow(const Point &row);
  void emitMeasuredRow(const Point &row);
  void emitSegmentedRow(const Point &row, Reg canRepeat);
  Reg canCount();
  void emitCountedRow(const Point &row, Reg isUsable);
  /// If `count` is given, no lane after that many counts.
  void emitStep(const Point &point, Stretch stretch, Reg count = nullptr);

  Kernel &k;
  CodeBuilder &b;
  const NestPlan &plan;
  ArrayRef<Task> staged;
  Frame frame;
  /// Evaluates what holds for the whole block, before the loops.
  IndexEvaluator block;
  Segments segments;
  std::optional<Counters> counters;
  /// The loads, then the stores.
  SmallVector<Access, 0> accesses;
  SmallVector<Reduction, 0> reductions;
  SmallVector<Scan, 0> scans;
  std::optional<NestPrefetcher> prefetcher;
  /// Whether the stores' values go to the buffers of `staged`.
  Reg isStaged = nullptr;
};
} // namespace

NestEmitter::NestEmitter(Kernel &k, const NestPlan &plan, ArrayRef<Task> staged)
    : k(k), b(k.b), plan(plan), staged(staged), frame(k, plan.tiling),
      block(frame, frame.origin), segments(frame, plan.divisions) {
  for (const AccessPattern &pattern : plan.accesses)
    accesses.emplace_back(frame, pattern);
}

/// Tests once, for the whole block, the conditions that allow it.
void NestEmitter::emitTests() {
  for (const Access &access : accesses) {
    if (access.isLinear())
      block.emitTests(access.address.conditions);
    for (const Bound &bound : access.bounds)
      block.emitTests(bound.conditions);
  }
  segments.emitTests(block);
}

Reg NestEmitter::usesPlainLoops() {
  NestPlan::PlainLoops when = plan.choosePlainLoops();
  if (when != NestPlan::PlainLoops::IfBlockIsFull)
    return b.getInt1(when == NestPlan::PlainLoops::Always);
  Reg isFull = b.getTrue();
  for (const Access &access : accesses) {
    if (access.isLinear())
      isFull = b.CreateAnd({isFull, block.getRange(access.address.expr).isValid,
                            block.holdsEverywhere(access.address.conditions)});
    for (const Bound &bound : access.bounds) {
      Range slack = block.getRange(bound.expr);
      isFull =
          b.CreateAnd({isFull, slack.isValid, b.CreateIsNotNeg(slack.least),
                       block.holdsEverywhere(bound.conditions)});
    }
  }
  return isFull;
}

/// Emits the work of every task on the vector at `point`.
void NestEmitter::emitStep(const Point &point, Stretch stretch, Reg count) {
  if (stretch != Stretch::MaskedOff)
    prefetcher->step(point, stretch);
  LaneEvaluator lanes(k, frame.width);
  if (count)
    lanes.active = b.CreateICmpSLT(
        b.CreateStepVector(
            llvm::FixedVectorType::get(b.getInt32Ty(), frame.width)),
        b.spread(b.CreateTrunc(count, b.getInt32Ty()), frame.width));
  auto emitLoad = [&](tt::LoadOp load) {
    return llvm::find_if(
               accesses,
               [&](const Access &access) { return access.op == load; })
        ->load(lanes, point, stretch);
  };
  lanes.emitLoad = emitLoad;
  if (plan.isCounted ? stretch == Stretch::Partial : stretch != Stretch::Edge)
    segments.assume(lanes, point);
  if (stretch == Stretch::Partial)
    for (const Bound &bound : plan.getSharedBounds())
      lanes.set(bound.comparison.value, lanes.locate(bound.comparison, point),
                b.getTrue());
  for (const Access &access : accesses)
    access.assume(lanes, point, stretch);

  Reduction *reduction = reductions.begin();
  Scan *scan = scans.begin();
  size_t stores = 0;
  for (const Task &task : plan.tasks) {
    if (task.kind == Kind::Reduce) {
      (reduction++)->step(lanes, point);
    } else if (task.kind == Kind::Scan) {
      (scan++)->step(lanes, point);
    } else if (task.kind == Kind::Define || task.kind == Kind::Copy) {
      Reg value = task.kind == Kind::Define ? lanes.compute(task.value, point)
                                            : lanes.get(task.value, point);
      lanes.set(task.value, point, value);
      if (plan.isReadLater(task))
        lanes.write(task.buffer, point, value);
    } else {
      const Access &store = accesses[plan.work.loads.size() + stores++];
      if (stretch == Stretch::MaskedOff && !store.bounds.empty())
        continue;
      Reg value = task.kind == Kind::Store ? lanes.get(task.value, point)
                                           : lanes.read(task.buffer, point);
      // What the store computes in its branch must not be reused outside it.
      LaneEvaluator inside = lanes;
      b.emitIf(
          b.CreateNot(isStaged),
          [&] { store.store(inside, point, stretch, value); },
          [&] { lanes.write(staged[stores - 1].buffer, point, value); },
          /*isLikely=*/true);
    }
  }
}

void NestEmitter::emitRows(function_ref<void(const Point &)> body) {
  frame.forEachRow([&](const Point &row) {
    for (Reduction &reduction : reductions)
      reduction.beginRow();
    body(row);
    for (Reduction &reduction : reductions)
      reduction.endRow(row);
  });
}

void NestEmitter::emitPlainRow(const Point &row) {
  prefetcher->startRow(row);
  IndexEvaluator indices(frame, row);
  for (Access &access : accesses)
    access.start(indices, row);
  b.emitLoop(frame.getRowLength(), frame.step,
             [&](Reg at) { emitStep(frame.at(row, at), Stretch::Unmasked); });
}

void NestEmitter::emitMaskedRow(const Point &row) {
  Reg length = b.index(frame.getRowLength());
  RunFinder runs(frame, row, block);
  Reg isOn = b.getTrue();
  Reg hasStrides = b.getTrue();
  auto require = [&](const Conditions &conditions) {
    hasStrides = b.CreateAnd(
        {hasStrides, block.passTests(conditions),
         b.CreateIsNotNull(runs.keepIfHolding(conditions, length))});
  };
  for (const Bound &bound : plan.getSharedBounds())
    isOn = b.CreateAnd(isOn,
                       LaneEvaluator::outOfStep(k).get(bound.comparison, row));
  for (Access &access : accesses) {
    access.start(runs, row);
    require(access.address.conditions);
  }
  auto cover = [&](Stretch stretch) {
    auto emitAt = [&](Reg at) { emitStep(frame.at(row, at), stretch); };
    if (stretch == Stretch::Wrapped || frame.getRowLength() != 2 * frame.step)
      return b.emitLoop(frame.getRowLength(), frame.step, emitAt);
    // Unrolled, the masks are likely to be the same for every row.
    emitAt(b.index(0));
    emitAt(b.index(frame.step));
  };
  auto emitRow = [&] {
    prefetcher->startRow(row);
    b.emitIf(
        hasStrides, [&] { cover(Stretch::Partial); },
        [&] { cover(Stretch::Wrapped); }, /*isLikely=*/true);
  };
  b.emitIf(isOn, emitRow, [&] {
    if (!plan.isIdleWhenMaskedOff())
      cover(Stretch::MaskedOff);
  });
}

void NestEmitter::emitMeasuredRow(const Point &row) {
  int64_t length = frame.getRowLength();
  int64_t step = frame.step;
  prefetcher->startRow(row);
  Variable position = b.makeVariable(b.getInt64Ty());
  b.write(position, b.index(0));
  llvm::BasicBlock *head = b.makeBlock("probe");
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Reg start = length == step ? b.index(0) : b.read(position);
  Point here = frame.at(row, start);
  RunFinder runs(frame, here, block);

  // How many lanes from here are unmasked, and how many are masked off.
  Reg full = b.CreateSub(b.index(length), start);
  Reg off = full;
  for (Access &access : accesses) {
    access.start(runs, here);
    Reg accessOff = b.index(0);
    for (const Bound &bound : access.bounds) {
      auto [whileTrue, whileFalse] = runs.getRuns(bound);
      full = b.min(full, whileTrue);
      accessOff = b.max(accessOff, whileFalse);
    }
    Reg run = access.isLinear() ? access.measure(runs) : nullptr;
    if (run)
      full = b.min(full, run);
    if (!access.bounds.empty() || run)
      off = b.min(off, access.bounds.empty() ? run : accessOff);
  }

  auto cover = [&](Reg run, Stretch stretch) {
    Reg end = length == step ? b.index(length)
                             : b.CreateAdd(start, b.CreateAnd(run, -step));
    if (stretch != Stretch::MaskedOff || !plan.isIdleWhenMaskedOff())
      b.emitLoop(start, end, step,
                 [&](Reg at) { emitStep(frame.at(row, at), stretch); });
    b.write(position, end);
  };
  auto coversOne = [&](Reg run) { return b.CreateICmpSGE(run, b.index(step)); };
  b.emitIf(
      coversOne(full), [&] { cover(full, Stretch::Unmasked); },
      [&] {
        b.emitIf(
            plan.hasMaskedOffLoop() ? coversOne(off) : b.getFalse(),
            [&] { cover(off, Stretch::MaskedOff); },
            [&] {
              emitStep(here, Stretch::Edge);
              b.write(position, b.CreateAdd(start, b.index(step)));
            });
      });
  llvm::BasicBlock *done = b.makeBlock("done");
  b.CreateCondBr(length == step
                     ? b.getFalse()
                     : b.CreateICmpSLT(b.read(position), b.index(length)),
                 head, done);
  b.SetInsertPoint(done);
}

void NestEmitter::emitSegmentedRow(const Point &row, Reg canRepeat) {
  Reg length = b.index(frame.getRowLength());
  Reg step = b.index(frame.step);
  prefetcher->startRow(row);
  Variable position = b.makeVariable(b.getInt64Ty());
  b.write(position, b.index(0));
  // How many lanes to do as edges before measuring again. It doubles each time
  // that a segment is shorter than a vector.
  Variable wait = b.makeVariable(b.getInt64Ty());
  b.write(wait, step);
  b.emitUntil([&] {
    Reg start = b.min(b.read(position), b.CreateSub(length, step));
    Point here = frame.at(row, start);
    RunFinder runs(frame, here, block);
    Reg rest = b.CreateSub(length, start);
    Reg run = b.min(rest, segments.start(runs, here));
    Reg isFull = b.getTrue();
    for (Access &access : accesses) {
      access.start(runs, here);
      run = b.min(run, access.measureSteady(runs));
      isFull = b.CreateAnd(isFull, access.isInUse(Stretch::Steady));
    }
    // The last vector ends where the stretch does, so it may redo some lanes.
    auto cover = [&](Reg count, Stretch stretch) {
      Reg end = b.CreateAdd(start, count);
      Reg last = b.CreateSub(end, step);
      b.write(position, start);
      b.emitUntil([&] {
        Reg at = b.read(position);
        emitStep(frame.at(row, at), stretch);
        b.write(position, b.min(b.CreateAdd(at, step), last));
        return b.CreateICmpEQ(at, last);
      });
      b.write(position, end);
    };
    b.emitIf(
        b.CreateICmpSGE(run, step),
        [&] {
          Reg count =
              b.CreateSelect(canRepeat, run, b.CreateAnd(run, -frame.step));
          b.emitIf(
              isFull, [&] { cover(count, Stretch::Unmasked); },
              [&] { cover(count, Stretch::Steady); });
          b.write(wait, step);
        },
        [&] {
          cover(b.min(rest, b.read(wait)), Stretch::Edge);
          b.write(wait, b.CreateShl(b.read(wait), 1));
        });
    return b.CreateICmpEQ(b.read(position), length);
  });
}

/// A flag for whether the tests before the loops allow counted segments.
Reg NestEmitter::canCount() {
  Reg isUsable = counters.emplace(frame, block, plan.divisions).areUsable();
  for (const Access &access : accesses)
    if (access.isLinear())
      isUsable =
          b.CreateAnd(isUsable, block.passTests(access.address.conditions));
  return isUsable;
}

void NestEmitter::emitCountedRow(const Point &row, Reg isUsable) {
  Reg length = b.index(frame.getRowLength());
  Reg step = b.index(frame.step);
  Reg ahead = counters->roundUp(kLanesAhead);
  // From `limit` on, every mask is false.
  SmallVector<Bound, 0> shared = plan.getSharedBounds();
  RunFinder atStart(frame, row, block);
  Reg limit = length;
  for (const Bound &bound : shared) {
    Reg isKnown = block.passTests(bound.conditions);
    isUsable = b.CreateAnd(isUsable, isKnown);
    limit = b.min(
        limit, b.CreateSelect(isKnown, atStart.getRuns(bound).first, length));
  }

  Variable position = b.makeVariable(b.getInt64Ty());
  b.write(position, b.index(0));
  auto cover = [&](Reg end, Stretch stretch) {
    b.emitUntil([&] {
      Reg at = b.read(position);
      emitStep(frame.at(row, at), stretch, b.CreateSub(end, at));
      b.write(position, b.CreateAdd(at, step));
      return b.CreateICmpSGE(b.read(position), end);
    });
    b.write(position, end);
  };
  auto coverSegments = [&] {
    b.emitUntil([&] {
      Reg start = b.read(position);
      Point here = frame.at(row, start);
      RunFinder runs(frame, here, block);
      Reg run = counters->start(runs, b.CreateSub(limit, start));
      segments.resume(runs, here);
      for (Access &access : accesses) {
        access.start(runs, here);
        if (access.isLinear())
          run = runs.keepIfHolding(access.address.conditions, run);
      }
      prefetcher->startSegment(here, ahead);
      Reg isFound = b.CreateIsNotNull(run);
      Reg end = b.CreateAdd(start, run);
      b.emitIf(
          isFound, [&] { cover(end, Stretch::Partial); }, nullptr,
          /*isLikely=*/true);
      return b.CreateOr(b.CreateNot(isFound), b.CreateICmpEQ(end, limit));
    });
  };
  auto isBeforeLimit = [&] { return b.CreateICmpSLT(b.read(position), limit); };
  b.emitIf(isBeforeLimit(), [&] {
    b.emitUntil([&] {
      b.emitIf(isUsable, coverSegments);
      prefetcher->endSegment();
      b.emitIf(isBeforeLimit(), [&] {
        Reg next = b.min(b.CreateAdd(b.read(position), step), limit);
        cover(b.CreateSelect(isUsable, next, limit), Stretch::Scattered);
      });
      return b.CreateNot(isBeforeLimit());
    });
  });
  if (!shared.empty() && !plan.isIdleWhenMaskedOff())
    b.emitIf(b.CreateICmpSLT(limit, length),
             [&] { cover(length, Stretch::MaskedOff); });
}

Reg NestEmitter::emit() {
  k.values.unsettled.clear();
  for (Value block : plan.work.inOrder)
    if (!plan.work.others.contains(block))
      k.values.unsettled.insert(block);
  for (const Task &task : plan.tasks) {
    if (task.kind == Kind::Reduce)
      reductions.emplace_back(frame, cast<tt::ReduceOp>(task.op),
                              !plan.isCounted);
    if (task.kind == Kind::Scan)
      scans.emplace_back(frame, cast<tt::ScanOp>(task.op));
  }
  emitTests();
  Overlap overlap{b.getFalse(), b.getTrue()};
  if (!staged.empty())
    overlap = findOverlap(frame, block, plan.accesses, plan.work.loads.size());
  isStaged = overlap.isUnsafe;
  prefetcher.emplace(plan, frame, block, accesses);

  Reg isUsable = plan.isCounted ? canCount() : nullptr;
  auto emitAnyRow = [&](const Point &row) {
    if (plan.isCounted)
      return emitCountedRow(row, isUsable);
    if (plan.hasMaskedRows())
      return emitMaskedRow(row);
    if (plan.divisions.empty())
      return emitMeasuredRow(row);
    emitSegmentedRow(row, plan.canRepeatLanes(k.values.buffers)
                              ? b.CreateOr(isStaged, overlap.isNone)
                              : b.getFalse());
  };
  b.emitIf(
      usesPlainLoops(),
      [&] { emitRows([&](const Point &row) { emitPlainRow(row); }); },
      [&] { emitRows(emitAnyRow); });
  for (Reduction &reduction : reductions)
    reduction.finish();
  return isStaged;
}

/// Emits one nest that puts the stores' values into the buffers of `staged`,
/// and then one for each store.
static void emitAlwaysStaged(Kernel &k, ArrayRef<Task> tasks,
                             ArrayRef<Task> staged) {
  SmallVector<Task> first(tasks);
  const Task *next = staged.begin();
  for (Task &task : first)
    if (task.isStore())
      task = {Kind::Copy, nullptr, task.value, (next++)->buffer};
  emitNest(k, first);
  for (const Task &task : staged) {
    emitNest(k, task);
    k.scratch.release(task.buffer);
  }
}

void emitNest(Kernel &k, ArrayRef<Task> tasks) {
  NestPlan plan(k, tasks, /*isFallback=*/false);
  SmallVector<Task, 0> staged;
  for (const Task &task : tasks)
    if (task.isStore() && plan.staging != NestPlan::Staging::Never)
      staged.push_back({Kind::StoreStaged, task.op, task.value,
                        k.scratch.allocate(getElementTypeOrSelf(task.value),
                                           task.getShape())});
  if (plan.staging == NestPlan::Staging::Always)
    return emitAlwaysStaged(k, tasks, staged);

  llvm::raw_string_ostream summary(k.summary);
  plan.print(summary);
  plan.remarkOnSlowAccesses();
  Reg isStaged = NestEmitter(k, plan, staged).emit();
  auto storeStaged = [&] {
    // A staged store loads nothing, so it is never staged again.
    for (const Task &task : staged) {
      NestPlan fallback(k, task, /*isFallback=*/true);
      NestEmitter(k, fallback, {}).emit();
    }
  };
  k.b.emitIf(k.b.CreateNot(isStaged), [] {}, storeStaged, /*isLikely=*/true);
  for (const Task &task : staged)
    k.scratch.release(task.buffer);
}

} // namespace graft::cpu
