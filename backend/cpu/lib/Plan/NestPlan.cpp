//===- NestPlan.cpp - Chooses the loops for a group of tasks --------------===//

#include "Plan/NestPlan.h"

namespace graft::cpu {

using Kind = Task::Kind;

/// Up to this cost of a row, testing each row would take a noticeable share.
constexpr int64_t kMaxCheapRowCost = 400;
/// A body that costs more than this is not emitted again for plain loops.
constexpr unsigned kMaxRepeatedCost = 40;
/// Up to this cost, it is no loss to compute a vector whose lanes are all off.
constexpr unsigned kMaxUnrolledCost = 16;
/// In a long kernel, a nest with so many gets a single body for all its
/// vectors.
constexpr size_t kManyAccesses = 8;
constexpr int64_t kRowPrefetchBytes = 2048;
/// Shorter rows are not searched for segments.
constexpr int64_t kMinSegmentedRow = 64;
constexpr int64_t kMinCountedRow = 32;
/// Segments that are known to be this long repay a search for each.
constexpr int64_t kLongSegment = 256;

/// A vector must not cover the axis together with another dimension.
static int64_t getMaxWidthAlong(Operation *op, unsigned axis) {
  if (!isVectorizable(op->getRegion(0)))
    return 1;
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  int64_t after = llvm::product_of(shape.drop_front(axis + 1));
  return after == 1 ? shape[axis] : after;
}

bool hasIdentity(tt::ReduceOp reduce) {
  Operation *combiner = reduce.getSingleCombiner();
  if (isa_and_present<arith::AddFOp, arith::MaxNumFOp, arith::MinNumFOp>(
          combiner))
    return getElementBytes(combiner->getResult(0).getType()) >= 4;
  return isa_and_present<arith::AddIOp, arith::OrIOp, arith::XOrIOp>(combiner);
}

int64_t getMaxScanWidth(tt::ScanOp scan, const Machine &machine) {
  return std::min<int64_t>(getMaxWidthAlong(scan, scan.getAxis()),
                           machine.vectorBytes / 4);
}

NestPlan::NestPlan(KernelFacts &facts, ArrayRef<Task> tasks, bool isFallback)
    : tasks(tasks), work(facts.plan, tasks), facts(facts),
      isFallback(isFallback) {
  Row row = chooseRow();
  int64_t width = chooseWidth(row);
  bool mayDivide = width > 1 && row.group == 1 && !facts.options.general;
  if (mayDivide)
    width = chooseCounting(row.dim, width);
  if (mayDivide && !isCounted && work.shape[row.dim] >= kMinSegmentedRow) {
    int64_t narrower = std::min<int64_t>(width, facts.machine.vectorBytes / 2);
    chooseDivisions(row.dim, narrower);
    width = divisions.empty() ? width : narrower;
  }
  tiling = Tiling(work.shape, width);
  staging = chooseStaging();
}

/// Leaves `accesses` analysed along the row that it returns.
Row NestPlan::chooseRow() {
  auto analyse = [&](Row row) {
    accesses.clear();
    for (const View &load : work.loads)
      accesses.emplace_back(facts, load.value.getDefiningOp(), load.dims, row);
    for (const Task &task : tasks)
      if (task.isStore())
        accesses.emplace_back(facts, task.op, View::of(task.value).dims, row);
    return row;
  };
  ArrayRef<int64_t> shape = work.shape;
  unsigned inner = getInnerDim(shape);
  Row row = analyse({inner, inner, 1});
  if (isShortAndDense(inner))
    row = analyse({getInnerDim(shape.take_front(inner)), inner, shape[inner]});
  return row;
}

/// Whether rows are shorter than a vector and follow each other in memory, as
/// the parts of complex numbers do.
bool NestPlan::isShortAndDense(unsigned inner) const {
  ArrayRef<int64_t> shape = work.shape;
  if (inner == 0 || shape[inner] * 2 > facts.machine.vectorBytes / 4 ||
      llvm::any_of(tasks, [](const Task &task) {
        return task.kind == Kind::Reduce || task.kind == Kind::Scan;
      }))
    return false;
  unsigned outer = getInnerDim(shape.take_front(inner));
  return shape[outer] > 1 &&
         llvm::all_of(accesses, [&](const AccessPattern &access) {
           return access.isContiguous() &&
                  access.hasOnlyStrides(shape.size()) &&
                  access.address.expr.getStride(outer) ==
                      IndexExpr(shape[inner] * access.bytes);
         });
}

int64_t NestPlan::chooseWidth(const Row &row) const {
  int64_t width = work.getWidth(facts.machine);
  int64_t oneVector = facts.machine.vectorBytes / 4;
  auto limit = [&](int64_t most) { width = std::min(width, most); };
  if (facts.isLong)
    limit(oneVector);
  for (const AccessPattern &access : accesses)
    limit(std::min(work.shape[row.dim] * row.group, access.getMaxWidth()));
  for (const Task &task : tasks) {
    if (task.kind == Kind::Reduce)
      limit(getMaxWidthAlong(task.op, cast<tt::ReduceOp>(task.op).getAxis()));
    // A combiner that joins conditions, as argmax's does, is slow on several
    // vectors at once, because LLVM packs the conditions.
    if (task.kind == Kind::Reduce &&
        !task.op->getRegion(0).front().getOps<arith::OrIOp>().empty())
      limit(oneVector);
    if (task.kind == Kind::Scan)
      limit(getMaxScanWidth(cast<tt::ScanOp>(task.op), facts.machine));
  }
  return width;
}

/// Keeps the divisions whose periods along `dim` may hold `width` lanes.
void NestPlan::chooseDivisions(unsigned dim, int64_t width) {
  bool hasPeriodicMask =
      llvm::any_of(accesses, [&](const AccessPattern &access) {
        return llvm::any_of(access.bounds, [&](const Bound &bound) {
          return !facts.indices.getPeriods(bound.expr, dim).empty();
        });
      });
  for (const View &view : work.divisions) {
    IndexExpr expr = facts.indices.getIndex(view).expr;
    const Atom *atom = expr.getAtom();
    if (!atom || !atom->variesAlong(dim))
      continue;
    std::optional<IndexExpr> stride = facts.indices.getStride(expr, dim);
    auto periods = facts.indices.getPeriods(expr, dim);
    if (stride && stride->getConstant() && !periods.empty() &&
        llvm::all_of(periods, [&](std::optional<int64_t> period) {
          return !period || *period >= width;
        }))
      divisions.push_back({*atom, *stride->getConstant()});
  }
  // Dividing by a power of two is cheap, so alone it is no reason for segments.
  if (!hasPeriodicMask &&
      llvm::all_of(divisions, [&](const Division &division) {
        return isPowerOfTwo(
            facts.indices.getCountedPeriod(division.atom, dim).value_or(0));
      }))
    divisions.clear();
}

/// Whether a vector may begin anywhere, and may have lanes that do not count.
bool NestPlan::allowsPartialVectors(unsigned dim) const {
  auto suitsTask = [&](const Task &task) {
    if (task.kind != Kind::Reduce)
      return task.kind != Kind::Scan;
    auto reduce = cast<tt::ReduceOp>(task.op);
    return reduce.getAxis() != dim || hasIdentity(reduce);
  };
  // Other ops split a position by bits, or would read far past a buffer's end.
  auto suitsOp = [](Operation *op) {
    return isElementwise(op) ||
           isa<arith::ConstantOp, ub::PoisonOp, tt::MakeRangeOp, tt::LoadOp>(
               op) ||
           (getViewSource(op->getResult(0)) &&
            (!isa<tt::TransOp>(op) || isFreeToTranspose(op->getResult(0))));
  };
  return llvm::all_of(tasks, suitsTask) && llvm::all_of(work.ops, suitsOp);
}

/// Those that have a stride along `dim`, each after the ones in its dividend.
SmallVector<Division, 0> NestPlan::findAllDivisions(unsigned dim) const {
  PeriodicAnalysis &indices = facts.indices;
  SmallVector<Division, 0> found;
  std::function<void(const Index &)> search;
  auto visit = [&](const Atom &atom) {
    if (atom.kind != Atom::Kind::Element || !atom.variesAlong(dim) ||
        llvm::any_of(found, [&](const Division &x) { return x.atom == atom; }))
      return false;
    if (std::optional<Periodic> periodic = indices.getPeriodic(atom)) {
      search(periodic->dividend);
      if (std::optional<IndexExpr> stride =
              indices.getStride(IndexExpr(atom), dim))
        found.push_back({atom, *stride->getConstant()});
    }
    return false;
  };
  search = [&](const Index &index) {
    index.expr.contains(visit);
    for (const NoWrap &condition : index.conditions)
      condition.expr.contains(visit);
  };
  for (const AccessPattern &access : accesses) {
    search(access.address);
    for (const Bound &bound : access.bounds)
      search({bound.expr, {}});
  }
  for (const View &view : work.divisions)
    if (Index index = indices.getIndex(view); index.expr.getAtom())
      search(index);
  return found;
}

/// Counts along the divisions if they may end segments often, and not just
/// where vectors end. Returns the width to use.
int64_t NestPlan::chooseCounting(unsigned dim, int64_t width) {
  PeriodicAnalysis &indices = facts.indices;
  if (work.shape[dim] < kMinCountedRow || accesses.empty() ||
      !allowsPartialVectors(dim))
    return width;
  SmallVector<Division, 0> all = findAllDivisions(dim);
  int64_t oneVector = facts.machine.vectorBytes / 4;
  int64_t shortest = INT64_MAX;
  bool isRagged = false;
  bool hasQuotient = false;
  bool hasRemainder = false;
  bool hasConstant = false;
  for (const Division &division : all) {
    Periodic periodic = *indices.getPeriodic(division.atom);
    (periodic.isRemainder ? hasRemainder : hasQuotient) = true;
    std::optional<int64_t> period = periodic.period.expr.getConstant();
    int64_t step =
        *indices.getStride(periodic.dividend.expr, dim)->getConstant();
    if (step > 0) {
      shortest = std::min(shortest, period ? *period / step : oneVector);
      hasConstant |= period && *period / step < work.shape[dim];
    }
    bool isTracked = llvm::any_of(accesses, [&](const AccessPattern &access) {
      return llvm::is_contained(access.tracked, division.atom);
    });
    isRagged |=
        !isTracked &&
        !isPowerOfTwo(indices.getCountedPeriod(division.atom, dim).value_or(0));
  }
  for (const AccessPattern &access : accesses) {
    // Lanes that share elements are shuffled, in vectors that must be aligned.
    if (access.repeat > 1)
      return width;
    for (const Bound &bound : access.bounds)
      isRagged |= !indices.getPeriods(bound.expr, dim).empty();
  }
  // Alone, and shared by the rows of a tile, a remainder wraps its columns at
  // the matrix's edge and a quotient finds their group. Both have long periods.
  bool isFlatIndex =
      !work.divisions.empty() || hasConstant || (hasQuotient && hasRemainder);
  if (!isRagged || !isFlatIndex || shortest >= kLongSegment)
    return width;
  isCounted = true;
  divisions = std::move(all);
  bool isDense = true;
  bool isNarrow = work.cost < 8;
  for (AccessPattern &access : accesses) {
    access.forgetPeriods();
    isDense &= access.isContiguous() || access.isUniformLoad();
    isNarrow &= access.bytes <= 2;
  }
  // Past the end of a segment, more lanes are wasted work.
  bool isWide = isDense && (shortest > 4 * oneVector || isNarrow ||
                            (shortest > oneVector && work.cost < 8));
  return std::min(isWide ? 2 * oneVector : oneVector, work.shape[dim]);
}

bool NestPlan::hasMaskedRows() const {
  int64_t steps = tiling.getRowLength() / tiling.step;
  auto suits = [&](const AccessPattern &access) {
    return (access.isContiguous() || access.isUniformLoad()) &&
           access.row.group == 1 && access.row.dim == tiling.dim &&
           access.address.expr.getStride(tiling.dim) &&
           llvm::all_of(access.address.conditions, [&](const NoWrap &each) {
             return each.expr.getStride(tiling.dim).has_value();
           });
  };
  return facts.machine.minMaskedBytes == 1 && divisions.empty() &&
         !accesses.empty() && llvm::all_of(accesses, suits) &&
         (steps == 1 || (steps == 2 && work.cost <= kMaxUnrolledCost) ||
          (facts.isLong && accesses.size() >= kManyAccesses));
}

SmallVector<Bound, 0> NestPlan::getSharedBounds() const {
  auto isShared = [&](const Bound &bound) {
    std::optional<IndexExpr> stride = bound.expr.getStride(tiling.dim);
    bool suitsRow =
        isCounted ? stride && stride->getConstant().value_or(1) <= 0 &&
                        facts.indices.isBounded(0, bound.conditions)
                  : !Atom{Atom::Kind::Element, 0, bound.comparison}.variesAlong(
                        tiling.dim);
    return suitsRow && llvm::all_of(accesses, [&](const AccessPattern &access) {
             return llvm::any_of(access.bounds, [&](const Bound &other) {
               return other.comparison == bound.comparison;
             });
           });
  };
  return llvm::filter_to_vector<0>(accesses.front().bounds, isShared);
}

NestPlan::Staging NestPlan::chooseStaging() const {
  // One vector is loaded whole before it is stored, unless segments divide it.
  bool isOneStep =
      llvm::product_of(work.shape) <= tiling.width && divisions.empty();
  if (getStores().empty() || accesses.size() == 1 || isOneStep)
    return Staging::Never;
  // Where addresses come from data, no test can tell that they do not overlap.
  auto hasExtent = [&](const AccessPattern &access) {
    // To walk over short segments once more would cost more than staging.
    return access.hasExtent() &&
           (!isCounted || facts.indices.isBounded(access.address.expr,
                                                  access.address.conditions));
  };
  return llvm::all_of(accesses, hasExtent) ? Staging::IfOverlapping
                                           : Staging::Always;
}

NestPlan::PlainLoops NestPlan::choosePlainLoops() const {
  if (!divisions.empty())
    return PlainLoops::Never;
  auto isLinear = [&](const IndexExpr &expr, const Conditions &conditions) {
    return facts.indices.isLinearEverywhere(expr, conditions,
                                            work.shape.size());
  };
  bool isCertain = true;
  for (const AccessPattern &access : accesses) {
    if (access.repeat > 1 ||
        (access.isLinear() &&
         !isLinear(access.address.expr, access.address.conditions)))
      return PlainLoops::Never;
    for (const Bound &bound : access.bounds)
      if (!isLinear(bound.expr, bound.conditions))
        return PlainLoops::Never;
    isCertain &= access.bounds.empty() &&
                 (!access.isLinear() ||
                  (access.address.conditions.empty() &&
                   !access.address.expr.contains([](const Atom &atom) {
                     return atom.kind == Atom::Kind::Element;
                   })));
  }
  if (isCertain)
    return PlainLoops::Always;
  if (hasMaskedRows())
    return PlainLoops::Never;
  int64_t length = tiling.getRowLength();
  int64_t rowCost = (work.cost + 1) * length / (facts.machine.vectorBytes / 4);
  if (llvm::product_of(work.shape) < 4 * length || rowCost > kMaxCheapRowCost ||
      work.cost > kMaxRepeatedCost || isFallback)
    return PlainLoops::Never;
  return PlainLoops::IfBlockIsFull;
}

bool NestPlan::isReadLater(const Task &task) const {
  return task.kind == Kind::Copy || facts.plan.isRevisited(task.value) ||
         llvm::any_of(facts.plan.getReaders(task.value),
                      [&](Operation *reader) {
                        return llvm::none_of(tasks, [&](const Task &other) {
                          return other.op == reader;
                        });
                      });
}

bool NestPlan::hasMaskedOffLoop() const {
  return !isFallback && llvm::product_of(work.shape) > 2 * tiling.step &&
         llvm::any_of(accesses, [](const AccessPattern &access) {
           return !access.bounds.empty();
         });
}

bool NestPlan::isIdleWhenMaskedOff() const {
  auto isIdle = [&](const Task &task) {
    return task.isStore() || (task.kind == Kind::Define && !isReadLater(task));
  };
  return llvm::all_of(tasks, isIdle) &&
         llvm::none_of(getStores(), [](const AccessPattern &store) {
           return store.bounds.empty();
         });
}

bool NestPlan::canRepeatLanes(const DenseMap<Value, Buffer> &buffers) const {
  auto isPlain = [&](const Task &task) {
    if (task.kind == Kind::Reduce || task.kind == Kind::Scan)
      return false;
    return task.isStore() || llvm::none_of(work.inOrder, [&](Value input) {
             return (input != task.value || task.kind == Kind::Copy) &&
                    buffers.at(input).offset == task.buffer.offset;
           });
  };
  // Tracked atoms need aligned vectors, as do ops that split a position by
  // bits.
  return llvm::all_of(tasks, isPlain) &&
         llvm::all_of(accesses,
                      [](const AccessPattern &access) {
                        return access.tracked.empty();
                      }) &&
         llvm::none_of(work.ops, llvm::IsaPred<tt::ReshapeOp, tt::CatOp>);
}

/// Rows that are looked up in a table follow no pattern that the processor can
/// see. But the table is at hand, so a later row can be prefetched.
int64_t NestPlan::getRowsAhead(const AccessPattern &access) const {
  if (tiling.dim == 0 || !access.isContiguous())
    return 0;
  unsigned outer = tiling.dim - 1;
  int64_t ahead = llvm::divideCeilSigned(kRowPrefetchBytes,
                                         tiling.getRowLength() * access.bytes);
  if (ahead * 2 > work.shape[outer] ||
      facts.indices.getStride(access.address.expr, outer))
    return 0;
  return ahead;
}

void NestPlan::print(raw_ostream &os) const {
  auto printOp = [&](Operation *op) {
    os << op->getName().stripDialect();
    if (auto file = op->getLoc()->findInstanceOf<FileLineColRange>())
      os << " (line " << file.getStartLine() << ")";
  };
  os << "for ";
  llvm::interleave(work.shape, os, "x");
  os << " by " << tiling.width
     << (isCounted           ? ", in short segments"
         : divisions.empty() ? ""
                             : ", in segments")
     << ":\n";
  for (const AccessPattern &access : accesses) {
    os << "  ";
    printOp(access.op);
    os << (access.isContiguous() ? ": contiguous"
           : access.repeat > 1   ? ": repeated"
           : access.isLinear()   ? ": strided"
                                 : ": general")
       << ", " << access.bounds.size() << " bounds\n";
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

void NestPlan::remarkOnSlowAccesses() const {
  for (const AccessPattern &access : accesses)
    if (!access.isLinear() && tiling.width > 1 && !facts.options.general)
      access.op->emitRemark("this ")
          << (isa<tt::LoadOp>(access.op) ? "load" : "store")
          << " takes the general path: its addresses are not evenly spaced "
             "along any dimension";
}

} // namespace graft::cpu
