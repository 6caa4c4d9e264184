//===- Nest.cpp - One loop nest that does the work of several ops ---------===//
//
// At each place in a row, a probe finds how far all addresses keep their stride
// and all masks stay true, or stay false. A loop without masks covers that many
// whole vectors; a vector in which something changes takes the general body.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Nest.h"

#include "CodeGen/Divisions.h"
#include "CodeGen/Overlap.h"
#include "CodeGen/Prefetch.h"
#include "CodeGen/Reduction.h"

namespace graft::cpu {

using Kind = Task::Kind;

/// When a row's work costs no more than this, probing each row would show.
constexpr int64_t kMaxCheapRowCost = 400;
constexpr unsigned kMaxRepeatedCost = 40;
constexpr int64_t kRowPrefetchBytes = 2048;
/// Shorter rows are not searched for segments.
constexpr int64_t kMinSegmentedRow = 64;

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

  /// Runs only when a store overlaps a load, so it is kept small.
  bool isRare = false;

private:
  bool isShortAndDense(unsigned inner);
  int64_t chooseWidth(const Row &row);
  bool emitStagedAlways();
  bool isLinearEverywhere(const Index &index) const;
  void beginStreams(Probe &tile);
  void startRow(const Point &row, Probe &tile);
  Reg isWholeTileFull(Probe &tile);
  void emitRows(function_ref<void(const Point &)> body);
  void emitProbedRow(const Point &row, Probe &tile);
  bool canRepeatLanes() const;
  void emitSegmentedRow(const Point &row, Probe &tile, Reg canRepeat);
  void emitStep(const Point &point, Span span);
  bool isReadLater(const Task &task) const;
  void describe();

  Kernel &k;
  ArrayRef<Task> tasks;
  Inputs inputs;
  /// The loads, then the stores.
  SmallVector<Access, 0> accesses;
  std::optional<Frame> frame;
  Divisions divisions;
  SmallVector<Reduction, 0> reductions;
  SmallVector<Scan, 0> scans;
  std::optional<Prefetcher> prefetcher;
  /// For accesses whose rows are scattered, the start of a later one.
  SmallVector<std::pair<const Access *, Reg>> laterRows;
  /// Whether the stores' values go to buffers, for `staged` to store
  /// afterwards.
  Reg isStaged = nullptr;
  SmallVector<Task, 0> staged;
};
} // namespace

Nest::Nest(Kernel &k, ArrayRef<Task> tasks)
    : k(k), tasks(tasks), inputs(tasks.front().getShape()) {
  for (const Task &task : tasks)
    task.addInputs(k.plan, inputs);
  SmallVector<std::pair<Operation *, View>> ops;
  for (const View &load : inputs.loads)
    ops.emplace_back(load.value.getDefiningOp(), load);
  for (const Task &task : tasks)
    if (task.isStore())
      ops.emplace_back(task.op, View::of(task.value));
  auto analyse = [&](Row row) {
    accesses.clear();
    for (auto &[op, view] : ops)
      accesses.emplace_back(k, op, view.dims, row);
    return row;
  };
  ArrayRef<int64_t> shape = inputs.shape;
  unsigned inner = getInnerDim(shape);
  Row row = analyse({inner, inner, 1});
  if (isShortAndDense(inner))
    row = analyse({getInnerDim(shape.take_front(inner)), inner, shape[inner]});
  int64_t width = chooseWidth(row);
  if (width > 1 && row.group == 1 && shape[inner] >= kMinSegmentedRow &&
      !k.options.check && !k.options.general) {
    int64_t narrower = std::min<int64_t>(width, k.machine.vectorBytes / 2);
    bool hasPeriodicMask = llvm::any_of(accesses, [&](const Access &access) {
      return llvm::any_of(access.bounds, [&](const Bound &bound) {
        return !k.strides.getPeriods(bound.expr, inner).empty();
      });
    });
    divisions =
        Divisions(k, inputs.divisions, inner, narrower, hasPeriodicMask);
    width = divisions.empty() ? width : narrower;
  }
  frame.emplace(k, shape, width);
}

/// Whether rows are shorter than a vector and follow each other in memory, as
/// the parts of complex numbers do.
bool Nest::isShortAndDense(unsigned inner) {
  ArrayRef<int64_t> shape = inputs.shape;
  if (inner == 0 || shape[inner] * 2 > k.machine.vectorBytes / 4 ||
      llvm::any_of(tasks, [](const Task &task) {
        return task.kind == Kind::Reduce || task.kind == Kind::Scan;
      }))
    return false;
  unsigned outer = getInnerDim(shape.take_front(inner));
  return shape[outer] > 1 && llvm::all_of(accesses, [&](const Access &access) {
           return access.isContiguous() &&
                  access.hasOnlyStrides(shape.size()) &&
                  access.address.expr.getStride(outer) ==
                      IndexExpr(shape[inner] * access.bytes);
         });
}

int64_t Nest::chooseWidth(const Row &row) {
  int64_t width = inputs.getWidth(k.machine);
  int64_t oneVector = k.machine.vectorBytes / 4;
  auto limit = [&](int64_t most) { width = std::min(width, most); };
  for (const Access &access : accesses)
    limit(std::min(inputs.shape[row.dim] * row.group, access.getMaxWidth()));
  for (const Task &task : tasks) {
    if (task.kind == Kind::Reduce)
      limit(Reduction::getMaxWidth(cast<tt::ReduceOp>(task.op)));
    // LLVM packs wide conditions to combine them, as argmax's combiner does.
    if (task.kind == Kind::Reduce &&
        !task.op->getRegion(0).front().getOps<arith::OrIOp>().empty())
      limit(oneVector);
    if (task.kind == Kind::Scan)
      limit(Scan::getMaxWidth(k, cast<tt::ScanOp>(task.op)));
  }
  return width;
}

bool Nest::isLinearEverywhere(const Index &index) const {
  return k.strides.isLinearEverywhere(index.expr, index.conditions,
                                      inputs.shape.size());
}

/// False if that cannot be told before the loops, or is not worth telling.
Reg Nest::isWholeTileFull(Probe &tile) {
  auto &b = k.b;
  if (!divisions.empty())
    return b.getFalse();
  bool isCertain = true;
  for (const Access &access : accesses) {
    if (access.repeat > 1 ||
        (access.isLinear() && !isLinearEverywhere(access.address)))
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
      rowCost > kMaxCheapRowCost || inputs.cost > kMaxRepeatedCost || isRare)
    return b.getFalse();

  Reg isFull = b.getTrue();
  for (const Access &access : accesses) {
    if (access.isLinear())
      isFull = b.CreateAnd({isFull, tile.getRange(access.address.expr).isValid,
                            tile.holdsEverywhere(access.address.conditions)});
    for (const Bound &bound : access.bounds) {
      Range slack = tile.getRange(bound.expr);
      isFull =
          b.CreateAnd({isFull, slack.isValid, b.CreateIsNotNeg(slack.least),
                       tile.holdsEverywhere(bound.conditions)});
    }
  }
  return isFull;
}

bool Nest::isReadLater(const Task &task) const {
  // Checked gathers compute their addresses again, a lane at a time.
  return task.kind == Kind::Copy || k.options.check ||
         k.plan.isRevisited(task.value) ||
         llvm::any_of(k.plan.getReaders(task.value), [&](Operation *reader) {
           return llvm::none_of(
               tasks, [&](const Task &other) { return other.op == reader; });
         });
}

void Nest::beginStreams(Probe &tile) {
  for (const Access &access : accesses) {
    if (!k.unrecorded.contains(access.op))
      continue;
    IndexExpr rowStride;
    for (unsigned dim = 0; dim < frame->dim; ++dim)
      rowStride =
          rowStride + k.strides.getStride(access.address.expr, dim).value_or(0);
    Reg start = tile.evaluate(access.address.expr);
    recordStream(k, access.op, start, tile.evaluate(rowStride));
  }
  SmallVector<Operation *> hosts = inputs.ops;
  for (const Task &task : tasks)
    if (task.isStore())
      hosts.push_back(task.op);
  prefetcher.emplace(k, hosts, llvm::product_of(inputs.shape) / frame->width);
}

/// Rows that are looked up in a table follow no pattern, but the table is at
/// hand, so one a little further on is prefetched.
void Nest::startRow(const Point &row, Probe &tile) {
  laterRows.clear();
  if (frame->dim == 0)
    return;
  unsigned outer = frame->dim - 1;
  for (const Access &access : accesses) {
    int64_t ahead = llvm::divideCeilSigned(
        kRowPrefetchBytes, inputs.shape[frame->dim] * access.bytes);
    if (!access.isContiguous() || ahead * 2 > inputs.shape[outer] ||
        k.strides.getStride(access.address.expr, outer))
      continue;
    Point later = row;
    later[outer].base = k.min(k.b.CreateAdd(row[outer].base, k.index(ahead)),
                              k.index(inputs.shape[outer] - 1));
    Reg start = Probe(*frame, later, &tile).evaluate(access.address.expr);
    laterRows.emplace_back(&access, k.b.CreateIntToPtr(start, k.b.getPtrTy()));
  }
}

void Nest::emitStep(const Point &point, Span span) {
  if (span != Span::Off) {
    prefetcher->step(frame->getStepNumber(point));
    for (auto [access, start] : laterRows) {
      Reg first = k.b.CreatePtrAdd(
          start, k.b.CreateMul(point[frame->dim].base, k.index(access->bytes)));
      for (int64_t byte = 0; byte < frame->width * access->bytes;
           byte += kCacheLine)
        emitPrefetch(k, k.b.CreatePtrAdd(first, k.index(byte)));
    }
  }
  Lanes lanes(k, frame->width);
  auto emitLoad = [&](tt::LoadOp load) {
    return llvm::find_if(
               accesses,
               [&](const Access &access) { return access.op == load; })
        ->load(lanes, point, span);
  };
  lanes.emitLoad = emitLoad;
  if (span != Span::Edge)
    divisions.assume(lanes, point);
  for (const Access &access : accesses)
    access.assume(lanes, point, span);

  Reduction *reduction = reductions.begin();
  Scan *scan = scans.begin();
  size_t stores = 0;
  for (const Task &task : tasks) {
    if (task.kind == Kind::Reduce) {
      (reduction++)->step(lanes, point);
    } else if (task.kind == Kind::Scan) {
      (scan++)->step(lanes, point);
    } else if (task.kind == Kind::Define || task.kind == Kind::Copy) {
      Reg value = task.kind == Kind::Define ? lanes.compute(task.value, point)
                                            : lanes.get(task.value, point);
      lanes.set(task.value, point, value);
      if (isReadLater(task))
        lanes.write(task.buffer, point, value);
    } else {
      const Access &store = accesses[inputs.loads.size() + stores++];
      if (span == Span::Off && !store.bounds.empty())
        continue;
      Reg value = task.kind == Kind::Store ? lanes.get(task.value, point)
                                           : lanes.read(task.buffer, point);
      // What the store computes in its branch must not be reused outside it.
      Lanes inside = lanes;
      k.emitIf(
          k.b.CreateNot(isStaged),
          [&] { store.store(inside, point, span, value); },
          [&] { lanes.write(staged[stores - 1].buffer, point, value); },
          /*isLikely=*/true);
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
  startRow(row, tile);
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
      access.measure(probe);
      full = k.min(full, access.run);
    }
    if (!access.bounds.empty() || access.isLinear())
      off = k.min(off, access.bounds.empty() ? access.run : accessOff);
  }
  bool skipsOff =
      hasBounds && !isRare && llvm::product_of(inputs.shape) > 2 * step;

  auto cover = [&](Reg run, Span span) {
    Reg end = length == step ? k.index(length)
                             : b.CreateAdd(start, b.CreateAnd(run, -step));
    bool isIdle =
        span == Span::Off &&
        llvm::all_of(tasks,
                     [&](const Task &task) {
                       return task.isStore() ||
                              (task.kind == Kind::Define && !isReadLater(task));
                     }) &&
        llvm::none_of(ArrayRef(accesses).drop_front(inputs.loads.size()),
                      [](const Access &store) { return store.bounds.empty(); });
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

/// Whether a vector may begin anywhere and do again what the last one did,
/// provided that no store feeds a load.
bool Nest::canRepeatLanes() const {
  auto isPlain = [&](const Task &task) {
    if (task.kind == Kind::Reduce || task.kind == Kind::Scan)
      return false;
    return task.isStore() || llvm::none_of(inputs.inOrder, [&](Value input) {
             return (input != task.value || task.kind == Kind::Copy) &&
                    k.buffers.at(input).offset == task.buffer.offset;
           });
  };
  // Tracked atoms need aligned vectors, as do ops that split a position by
  // bits.
  return llvm::all_of(tasks, isPlain) &&
         llvm::all_of(
             accesses,
             [](const Access &access) { return access.tracked.empty(); }) &&
         llvm::none_of(inputs.ops, llvm::IsaPred<tt::ReshapeOp, tt::CatOp>);
}

void Nest::emitSegmentedRow(const Point &row, Probe &tile, Reg canRepeat) {
  auto &b = k.b;
  Reg length = k.index(inputs.shape[frame->dim]);
  Reg step = k.index(frame->step);
  startRow(row, tile);
  Variable position = k.makeVariable(b.getInt64Ty());
  k.write(position, k.index(0));
  // Each probe in a row that finds no whole vector doubles the wait for the
  // next.
  Variable wait = k.makeVariable(b.getInt64Ty());
  k.write(wait, step);
  k.emitUntil([&] {
    Reg start = k.min(k.read(position), b.CreateSub(length, step));
    Point here = frame->at(row, start);
    Probe probe(*frame, here, &tile);
    Reg rest = b.CreateSub(length, start);
    Reg run = k.min(rest, divisions.start(probe, here));
    Reg isFull = b.getTrue();
    for (Access &access : accesses) {
      access.start(probe, here);
      run = k.min(run, access.startSegment(probe));
      isFull = b.CreateAnd(isFull, access.isInUse(Span::Mixed));
    }
    // The last vector ends where the stretch does.
    auto cover = [&](Reg count, Span span) {
      Reg end = b.CreateAdd(start, count);
      Reg last = b.CreateSub(end, step);
      k.write(position, start);
      k.emitUntil([&] {
        Reg at = k.read(position);
        emitStep(frame->at(row, at), span);
        k.write(position, k.min(b.CreateAdd(at, step), last));
        return b.CreateICmpEQ(at, last);
      });
      k.write(position, end);
    };
    k.emitIf(
        b.CreateICmpSGE(run, step),
        [&] {
          Reg count =
              b.CreateSelect(canRepeat, run, b.CreateAnd(run, -frame->step));
          k.emitIf(
              isFull, [&] { cover(count, Span::Full); },
              [&] { cover(count, Span::Mixed); });
          k.write(wait, step);
        },
        [&] {
          cover(k.min(rest, k.read(wait)), Span::Edge);
          k.write(wait, b.CreateShl(k.read(wait), 1));
        });
    return b.CreateICmpEQ(k.read(position), length);
  });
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
  os << " by " << frame->width << (divisions.empty() ? "" : ", in segments")
     << ":\n";
  for (const Access &access : accesses) {
    os << "  ";
    printOp(access.op);
    os << (access.isContiguous() ? ": contiguous"
           : access.repeat > 1   ? ": repeated"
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
    if (task.isStore())
      continue;
    os << "  ";
    if (task.op)
      printOp(task.op);
    else
      os << "copy";
    if ((task.kind == Kind::Define || task.kind == Kind::Copy) &&
        isReadLater(task))
      os << " -> scratch+" << task.buffer.offset;
    os << "\n";
  }
}

/// Where addresses come from data, no test can tell that they do not overlap.
bool Nest::emitStagedAlways() {
  if (staged.empty() || llvm::all_of(accesses, [&](const Access &access) {
        return hasExtent(k, access);
      }))
    return false;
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
  return true;
}

void Nest::emit() {
  if (accesses.size() > 1 && llvm::product_of(inputs.shape) > frame->width)
    for (const Task &task : tasks)
      if (task.isStore())
        staged.push_back({Kind::StoreStaged, task.op, task.value,
                          k.scratch.allocate(getElementTypeOrSelf(task.value),
                                             inputs.shape)});
  if (emitStagedAlways())
    return;

  if (!isRare)
    describe();
  k.unsettled.clear();
  for (Value block : inputs.inOrder)
    if (!inputs.others.contains(block))
      k.unsettled.insert(block);
  for (const Task &task : tasks) {
    if (task.kind == Kind::Reduce)
      reductions.emplace_back(*frame, cast<tt::ReduceOp>(task.op));
    if (task.kind == Kind::Scan)
      scans.emplace_back(*frame, cast<tt::ScanOp>(task.op));
  }
  Probe tile(*frame, frame->origin);
  for (const Access &access : accesses) {
    emitWrapChecks(k, access.op);
    if (access.isLinear())
      tile.hoist(access.address.conditions);
    for (const Bound &bound : access.bounds)
      tile.hoist(bound.conditions);
  }
  divisions.hoist(k, tile);
  Overlap overlap{k.b.getFalse(), k.b.getTrue()};
  if (!staged.empty())
    overlap = findOverlap(*frame, tile, accesses, inputs.loads.size());
  isStaged = overlap.isUnsafe;
  beginStreams(tile);

  auto emitFullRow = [&](const Point &row) {
    startRow(row, tile);
    Probe probe(*frame, row, &tile);
    for (Access &access : accesses)
      access.start(probe, row);
    k.emitLoop(inputs.shape[frame->dim], frame->step,
               [&](Reg at) { emitStep(frame->at(row, at), Span::Full); });
  };
  auto emitAnyRow = [&](const Point &row) {
    if (divisions.empty())
      return emitProbedRow(row, tile);
    emitSegmentedRow(row, tile,
                     canRepeatLanes() ? k.b.CreateOr(isStaged, overlap.isNone)
                                      : k.b.getFalse());
  };
  k.emitIf(
      isWholeTileFull(tile), [&] { emitRows(emitFullRow); },
      [&] { emitRows(emitAnyRow); });
  for (Reduction &reduction : reductions)
    reduction.finish();

  k.emitIf(
      k.b.CreateNot(isStaged), [] {},
      [&] {
        for (const Task &task : staged) {
          Nest nest(k, task);
          nest.isRare = true;
          nest.emit();
        }
      },
      /*isLikely=*/true);
  for (const Task &task : staged)
    k.scratch.release(task.buffer);
}

void emitNest(Kernel &k, ArrayRef<Task> tasks) { Nest(k, tasks).emit(); }

} // namespace graft::cpu
