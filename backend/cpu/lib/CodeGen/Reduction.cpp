//===- Reduction.cpp - Reductions and scans with any combiner -------------===//

#include "CodeGen/Reduction.h"

#include "CodeGen/ControlFlow.h"
#include "Plan/NestPlan.h"

namespace graft::cpu {

static Reg getIdentity(Kernel &k, tt::ReduceOp reduce) {
  if (!hasIdentity(reduce))
    return nullptr;
  Operation *combiner = reduce.getSingleCombiner();
  llvm::Type *type = getRegisterType(k.b, combiner->getResult(0).getType());
  if (isa<arith::AddFOp>(combiner))
    return llvm::ConstantFP::getNegativeZero(type);
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(combiner))
    return llvm::ConstantFP::getNaN(type);
  return llvm::Constant::getNullValue(type);
}

static SmallVector<Reg> combine(Kernel &k, Region &combiner, unsigned width,
                                ArrayRef<Reg> earlier, ArrayRef<Reg> later) {
  SmallVector<Reg> arguments(earlier);
  llvm::append_range(arguments, later);
  return llvm::map_to_vector(
      emitRegion(k, combiner, arguments),
      [&](Reg result) { return k.b.spread(result, width); });
}

/// As `combine`, but gives `later` where there is nothing earlier.
static SmallVector<Reg> combineUnless(Kernel &k, Reg isFirst, Region &combiner,
                                      unsigned width, ArrayRef<Reg> earlier,
                                      ArrayRef<Reg> later) {
  auto &b = k.b;
  SmallVector<Reg> results(later);
  if (isFirst == b.getTrue())
    return results;
  if (isVectorizable(combiner)) {
    results = combine(k, combiner, width, earlier, later);
    for (auto [result, value] : llvm::zip(results, later))
      result = b.CreateSelect(isFirst, value, result);
    return results;
  }
  // This combiner may have effects or loops, so it sees only real values.
  SmallVector<Variable> chosen;
  for (Reg value : later)
    b.write(chosen.emplace_back(b.makeVariable(value->getType())), value);
  b.emitIf(b.CreateNot(isFirst), [&] {
    for (auto [variable, result] :
         llvm::zip(chosen, combine(k, combiner, width, earlier, later)))
      b.write(variable, result);
  });
  return llvm::map_to_vector(chosen, [&](Variable v) { return b.read(v); });
}

Reduction::Reduction(const Frame &frame, tt::ReduceOp op, bool isAligned)
    : frame(frame), k(frame.k), op(op), identity(getIdentity(k, op)) {
  auto &b = k.b;
  if (op.getAxis() != frame.dim) {
    // One vector holds the whole result.
    if (identity && isAligned &&
        llvm::product_of(frame.shape) ==
            frame.shape[op.getAxis()] * frame.width &&
        op.getAxis() < frame.dim) {
      Reg start = b.spread(identity, frame.width);
      column = b.makeVariable(start->getType());
      b.write(column, start);
    }
    return;
  }
  for (Value result : op.getResults()) {
    llvm::Type *type = getRegisterType(b, result.getType());
    totals.push_back(b.makeVariable(type));
    partials.push_back(b.makeVariable(
        b.spread(llvm::PoisonValue::get(type), frame.width)->getType()));
  }
}

void Reduction::beginRow() {
  for (Variable partial : partials)
    k.b.write(partial, identity ? k.b.spread(identity, frame.width)
                                : llvm::Constant::getNullValue(
                                      partial.address->getAllocatedType()));
}

void Reduction::step(LaneEvaluator &lanes, const Point &point) {
  auto &b = k.b;
  unsigned axis = op.getAxis();
  if (column.address) {
    Reg later = lanes.getVector(op.getSrcs()[0], point);
    Reg earlier = b.read(column);
    b.write(column,
            combine(k, op.getCombineOp(), frame.width, earlier, later)[0]);
    return;
  }
  bool isAlongRow = !partials.empty();
  Point target = point;
  target.erase(target.begin() + axis);
  SmallVector<Reg> earlier;
  SmallVector<Reg> later;
  for (auto [i, source] : llvm::enumerate(op.getSrcs())) {
    later.push_back(lanes.getVector(source, point));
    if (isAlongRow && lanes.active)
      later.back() = b.CreateSelect(lanes.active, later.back(),
                                    b.spread(identity, frame.width));
    earlier.push_back(
        isAlongRow ? b.read(partials[i])
                   : lanes.read(k.values.buffers.at(op->getResult(i)), target));
  }
  Reg isFirst = b.CreateIsNull(point[axis].base);
  if (isAlongRow && identity && isFirst != b.getTrue())
    isFirst = b.getFalse();
  for (auto [i, result] : llvm::enumerate(combineUnless(
           k, isFirst, op.getCombineOp(), frame.width, earlier, later))) {
    if (isAlongRow)
      b.write(partials[i], result);
    else
      lanes.write(k.values.buffers.at(op->getResult(i)), target, result);
  }
}

void Reduction::endRow(const Point &row) {
  auto &b = k.b;
  if (partials.empty())
    return;
  auto values =
      llvm::map_to_vector(partials, [&](Variable v) { return b.read(v); });
  for (unsigned half = frame.width / 2; half > 0; half /= 2) {
    auto take = [&](unsigned first) {
      return llvm::map_to_vector(
          values, [&](Reg value) { return b.slice(value, first, half); });
    };
    SmallVector<Reg> low = take(0);
    values = combine(k, op.getCombineOp(), half, low, take(half));
  }
  Point target = getFirstLane(row);
  target.erase(target.begin() + op.getAxis());
  for (auto [result, total, value] :
       llvm::zip(op.getResults(), totals, values)) {
    if (isBlock(result))
      LaneEvaluator(k).write(k.values.buffers.at(result), target, value);
    else
      b.write(total, value);
  }
}

void Reduction::finish() {
  if (column.address) {
    Point target = frame.origin;
    target.erase(target.begin() + op.getAxis());
    LaneEvaluator(k, frame.width)
        .write(k.values.buffers.at(op->getResult(0)), target, k.b.read(column));
  }
  for (auto [result, total] : llvm::zip(op.getResults(), totals))
    if (!isBlock(result))
      k.values.scalars[result] = k.b.read(total);
}

/// Scans the lanes of `values` in a logarithmic number of steps.
static SmallVector<Reg> scanLanes(Kernel &k, tt::ScanOp scan, unsigned width,
                                  SmallVector<Reg> values) {
  // Each half of a group is already scanned, and the later takes in the total
  // of the earlier.
  for (unsigned half = 1; half < width; half *= 2) {
    SmallVector<int> from;
    SmallVector<int> keep;
    for (unsigned lane = 0; lane < width; ++lane) {
      unsigned middle = (lane & ~(2 * half - 1)) + half;
      bool isLater = (lane >= middle) != scan.getReverse();
      from.push_back(static_cast<int>(scan.getReverse() ? middle : middle - 1));
      keep.push_back(static_cast<int>(isLater ? width + lane : lane));
    }
    auto earlier = llvm::map_to_vector(values, [&](Reg value) {
      return k.b.CreateShuffleVector(value, from);
    });
    SmallVector<Reg> sums =
        combine(k, scan.getCombineOp(), width, earlier, values);
    for (auto [value, sum] : llvm::zip(values, sums))
      value = k.b.CreateShuffleVector(value, sum, keep);
  }
  return values;
}

Scan::Scan(const Frame &frame, tt::ScanOp op)
    : frame(frame), k(frame.k), op(op) {
  auto &b = k.b;
  for (Value result : op.getResults()) {
    Reg zero = b.spread(
        llvm::Constant::getNullValue(getRegisterType(b, result.getType())),
        frame.width);
    b.write(carries.emplace_back(b.makeVariable(zero->getType())), zero);
  }
}

void Scan::step(LaneEvaluator &lanes, Point point) {
  auto &b = k.b;
  unsigned axis = op.getAxis();
  bool isAlongRow = axis == frame.dim;
  Reg isFirst = b.CreateIsNull(point[axis].base);
  Point previous = point;
  previous[axis].base =
      b.max(b.CreateSub(point[axis].base, b.index(1)), b.index(0));
  if (op.getReverse()) {
    Reg last = b.index(frame.shape[axis] - (isAlongRow ? frame.step : 1));
    for (Point *flipped : {&point, &previous})
      (*flipped)[axis].base = b.CreateSub(last, (*flipped)[axis].base);
  }

  SmallVector<Reg> earlier;
  SmallVector<Reg> values;
  for (auto [i, source] : llvm::enumerate(op.getSrcs())) {
    values.push_back(lanes.getVector(source, point));
    earlier.push_back(
        isAlongRow
            ? b.read(carries[i])
            : lanes.read(k.values.buffers.at(op->getResult(i)), previous));
  }
  auto extend = [&](ArrayRef<Reg> later) {
    return combineUnless(k, isFirst, op.getCombineOp(), frame.width, earlier,
                         later);
  };
  if (isAlongRow)
    values = scanLanes(k, op, frame.width, values);
  SmallVector<Reg> results = extend(values);
  SmallVector<Reg> totals = results;
  if (isAlongRow && frame.width > 1) {
    // Taking the carry from `results` would put a shuffle in its chain.
    for (Reg &value : values)
      value = b.spread(b.slice(value, op.getReverse() ? 0 : frame.width - 1, 1),
                       frame.width);
    totals = extend(values);
  }
  for (auto [i, result] : llvm::enumerate(op.getResults())) {
    lanes.set(result, point, results[i]);
    lanes.write(k.values.buffers.at(result), point, results[i]);
    b.write(carries[i], totals[i]);
  }
}

void emitReverseScan(Kernel &k, tt::ScanOp scan) {
  Frame frame(k, getShape(scan.getSrcs()[0]), getMaxScanWidth(scan, k.machine));
  Scan emitter(frame, scan);
  frame.forEachStep([&](const Point &point) {
    LaneEvaluator lanes(k, frame.width);
    emitter.step(lanes, point);
  });
}

} // namespace graft::cpu
