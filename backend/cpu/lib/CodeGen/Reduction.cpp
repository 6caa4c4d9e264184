//===- Reduction.cpp - Reductions and scans with any combiner -------------===//

#include "CodeGen/Reduction.h"

namespace graft::cpu {

static Reg getIdentity(Kernel &k, tt::ReduceOp reduce) {
  Operation *combiner = reduce.getSingleCombiner();
  if (!combiner)
    return nullptr;
  llvm::Type *type = k.getType(combiner->getResult(0).getType());
  if (isa<arith::AddIOp, arith::OrIOp, arith::XOrIOp>(combiner))
    return llvm::Constant::getNullValue(type);
  if (!type->isFloatingPointTy())
    return nullptr;
  if (isa<arith::AddFOp>(combiner))
    return llvm::ConstantFP::getNegativeZero(type);
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(combiner))
    return llvm::ConstantFP::getNaN(type);
  return nullptr;
}

static SmallVector<Reg> combine(Kernel &k, Region &combiner, unsigned width,
                                ArrayRef<Reg> earlier, ArrayRef<Reg> later) {
  SmallVector<Reg> arguments(earlier);
  llvm::append_range(arguments, later);
  return llvm::map_to_vector(
      emitRegion(k, combiner, arguments),
      [&](Reg result) { return k.spread(result, width); });
}

/// As `combine`, but gives `later` where there is nothing earlier.
static SmallVector<Reg> combineUnless(Kernel &k, Reg isFirst, Region &combiner,
                                      unsigned width, ArrayRef<Reg> earlier,
                                      ArrayRef<Reg> later) {
  SmallVector<Reg> results(later);
  if (isFirst == k.b.getTrue())
    return results;
  if (isVectorizable(combiner)) {
    results = combine(k, combiner, width, earlier, later);
    for (auto [result, value] : llvm::zip(results, later))
      result = k.b.CreateSelect(isFirst, value, result);
    return results;
  }
  // This combiner may have effects or loops, so it sees only real values.
  SmallVector<Variable> chosen;
  for (Reg value : later)
    k.write(chosen.emplace_back(k.makeVariable(value->getType())), value);
  k.emitIf(k.b.CreateNot(isFirst), [&] {
    for (auto [variable, result] :
         llvm::zip(chosen, combine(k, combiner, width, earlier, later)))
      k.write(variable, result);
  });
  return llvm::map_to_vector(chosen, [&](Variable v) { return k.read(v); });
}

static int64_t getMaxWidthAlong(Operation *op, unsigned axis) {
  if (!isVectorizable(op->getRegion(0)))
    return 1;
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  int64_t after = llvm::product_of(shape.drop_front(axis + 1));
  return after == 1 ? shape[axis] : after;
}

int64_t Reduction::getMaxWidth(tt::ReduceOp op) {
  return getMaxWidthAlong(op, op.getAxis());
}

Reduction::Reduction(const Frame &frame, tt::ReduceOp op)
    : frame(frame), k(frame.k), op(op), identity(getIdentity(k, op)) {
  if (op.getAxis() != frame.dim)
    return;
  for (Value result : op.getResults()) {
    llvm::Type *type = k.getType(result.getType());
    totals.push_back(k.makeVariable(type));
    partials.push_back(k.makeVariable(
        k.spread(llvm::PoisonValue::get(type), frame.width)->getType()));
  }
}

void Reduction::beginRow() {
  for (Variable partial : partials)
    k.write(partial, identity ? k.spread(identity, frame.width)
                              : llvm::Constant::getNullValue(
                                    partial.address->getAllocatedType()));
}

void Reduction::step(Lanes &lanes, const Point &point) {
  unsigned axis = op.getAxis();
  bool isAlongRow = !partials.empty();
  Point target = point;
  target.erase(target.begin() + axis);
  SmallVector<Reg> earlier;
  SmallVector<Reg> later;
  for (auto [i, source] : llvm::enumerate(op.getSrcs())) {
    later.push_back(lanes.getVector(source, point));
    earlier.push_back(isAlongRow
                          ? k.read(partials[i])
                          : lanes.read(k.buffers.at(op->getResult(i)), target));
  }
  Reg isFirst = k.b.CreateIsNull(point[axis].base);
  if (isAlongRow && identity && isFirst != k.b.getTrue())
    isFirst = k.b.getFalse();
  for (auto [i, result] : llvm::enumerate(combineUnless(
           k, isFirst, op.getCombineOp(), frame.width, earlier, later))) {
    if (isAlongRow)
      k.write(partials[i], result);
    else
      lanes.write(k.buffers.at(op->getResult(i)), target, result);
  }
}

void Reduction::endRow(const Point &row) {
  if (partials.empty())
    return;
  auto values =
      llvm::map_to_vector(partials, [&](Variable v) { return k.read(v); });
  for (unsigned half = frame.width / 2; half > 0; half /= 2) {
    auto take = [&](unsigned first) {
      return llvm::map_to_vector(
          values, [&](Reg value) { return slice(k, value, first, half); });
    };
    SmallVector<Reg> low = take(0);
    values = combine(k, op.getCombineOp(), half, low, take(half));
  }
  Point target = getFirstLane(row);
  target.erase(target.begin() + op.getAxis());
  for (auto [result, total, value] :
       llvm::zip(op.getResults(), totals, values)) {
    if (isBlock(result))
      Lanes(k).write(k.buffers.at(result), target, value);
    else
      k.write(total, value);
  }
}

void Reduction::finish() {
  for (auto [result, total] : llvm::zip(op.getResults(), totals))
    if (!isBlock(result))
      k.scalars[result] = k.read(total);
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

int64_t Scan::getMaxWidth(Kernel &k, tt::ScanOp op) {
  return std::min<int64_t>(getMaxWidthAlong(op, op.getAxis()),
                           k.machine.vectorBytes / 4);
}

Scan::Scan(const Frame &frame, tt::ScanOp op)
    : frame(frame), k(frame.k), op(op) {
  for (Value result : op.getResults()) {
    Reg zero = k.spread(
        llvm::Constant::getNullValue(k.getType(result.getType())), frame.width);
    k.write(carries.emplace_back(k.makeVariable(zero->getType())), zero);
  }
}

void Scan::step(Lanes &lanes, Point point) {
  auto &b = k.b;
  unsigned axis = op.getAxis();
  bool isAlongRow = axis == frame.dim;
  Reg isFirst = b.CreateIsNull(point[axis].base);
  Point previous = point;
  previous[axis].base =
      k.max(b.CreateSub(point[axis].base, k.index(1)), k.index(0));
  if (op.getReverse()) {
    Reg last = k.index(frame.shape[axis] - (isAlongRow ? frame.step : 1));
    for (Point *flipped : {&point, &previous})
      (*flipped)[axis].base = b.CreateSub(last, (*flipped)[axis].base);
  }

  SmallVector<Reg> earlier;
  SmallVector<Reg> values;
  for (auto [i, source] : llvm::enumerate(op.getSrcs())) {
    values.push_back(lanes.getVector(source, point));
    earlier.push_back(
        isAlongRow ? k.read(carries[i])
                   : lanes.read(k.buffers.at(op->getResult(i)), previous));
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
      value =
          k.spread(slice(k, value, op.getReverse() ? 0 : frame.width - 1, 1),
                   frame.width);
    totals = extend(values);
  }
  for (auto [i, result] : llvm::enumerate(op.getResults())) {
    lanes.set(result, point, results[i]);
    lanes.write(k.buffers.at(result), point, results[i]);
    k.write(carries[i], totals[i]);
  }
}

void emitReverseScan(Kernel &k, tt::ScanOp scan) {
  Frame frame(k, getShape(scan.getSrcs()[0]), Scan::getMaxWidth(k, scan));
  Scan emitter(frame, scan);
  frame.forEachStep([&](const Point &point) {
    Lanes lanes(k, frame.width);
    emitter.step(lanes, point);
  });
}

} // namespace graft::cpu
