//===- LaneEvaluator.cpp - One vector's worth of any block ----------------===//

#include "CodeGen/LaneEvaluator.h"

#include "CodeGen/ControlFlow.h"
#include "CodeGen/Elementwise.h"
#include "CodeGen/Gather.h"

namespace graft::cpu {

Point LaneEvaluator::locate(const View &view, const Point &observer) {
  Point point;
  for (int dim : view.dims)
    point.push_back(dim < 0 ? Coord{k.b.index(0)} : observer[dim]);
  return point;
}

Reg LaneEvaluator::getPositions(const Coord &coord, llvm::Type *type) {
  auto &b = k.b;
  Reg base = b.CreateTrunc(coord.base, type);
  if (coord.isUniform())
    return base;
  SmallVector<llvm::Constant *> offsets;
  for (unsigned lane = 0; lane < width; ++lane)
    offsets.push_back(llvm::ConstantInt::get(type, coord.getOffset(lane),
                                             /*IsSigned=*/false,
                                             /*ImplicitTrunc=*/true));
  return b.CreateAdd(b.spread(base, width), llvm::ConstantVector::get(offsets));
}

Coord LaneEvaluator::flatten(const Point &point, ArrayRef<int64_t> strides) {
  auto &b = k.b;
  Coord flat{b.index(0)};
  for (auto [coord, stride] : llvm::zip(point, strides)) {
    flat.base =
        b.CreateNSWAdd(flat.base, b.CreateNSWMul(coord.base, b.index(stride)));
    for (unsigned bit = 0; bit < kLaneBits; ++bit)
      flat.steps[bit] += coord.steps[bit] * stride;
  }
  return flat;
}

Reg LaneEvaluator::readLanes(const Buffer &buffer, Coord flat, unsigned count) {
  auto &b = k.b;
  llvm::Type *type = getMemoryType(b, buffer.element);
  llvm::Align align(getElementBytes(buffer.element));
  int64_t span = flat.getOffset(count - 1) + 1;
  if (span == 1)
    return b.spread(b.CreateAlignedLoad(
                        type, k.runtime.getAddress(buffer, flat.base), align),
                    count);
  if (span <= 2 * int64_t{count}) {
    Reg window = b.CreateAlignedLoad(
        llvm::FixedVectorType::get(type, llvm::PowerOf2Ceil(span)),
        k.runtime.getAddress(buffer, flat.base), align);
    SmallVector<int> order;
    for (unsigned lane = 0; lane < count; ++lane)
      order.push_back(static_cast<int>(flat.getOffset(lane)));
    return b.CreateShuffleVector(window, order);
  }
  Reg low = readLanes(buffer, flat, count / 2);
  flat.base = b.CreateAdd(flat.base, b.index(flat.getOffset(count / 2)));
  return b.concatenate(low, readLanes(buffer, flat, count / 2));
}

Reg LaneEvaluator::read(const Buffer &buffer, const Point &point) {
  Coord flat = flatten(point, buffer.strides);
  return fromMemory(k.b, readLanes(buffer, flat, flat.isUniform() ? 1 : width),
                    buffer.element);
}

void LaneEvaluator::writeLanes(const Buffer &buffer, Coord flat, unsigned count,
                               Reg value) {
  auto &b = k.b;
  if (llvm::all_of(llvm::seq(count), [&](unsigned lane) {
        return flat.getOffset(lane) == lane;
      })) {
    b.CreateAlignedStore(value, k.runtime.getAddress(buffer, flat.base),
                         llvm::Align(getElementBytes(buffer.element)));
    return;
  }
  count /= 2;
  writeLanes(buffer, flat, count, b.slice(value, 0, count));
  flat.base = b.CreateAdd(flat.base, b.index(flat.getOffset(count)));
  writeLanes(buffer, flat, count, b.slice(value, count, count));
}

void LaneEvaluator::write(const Buffer &buffer, const Point &point, Reg value) {
  auto &b = k.b;
  Coord flat = flatten(point, buffer.strides);
  value = b.spread(toMemory(b, value), width);
  if (active && getElementBytes(buffer.element) >= k.machine.minMaskedBytes)
    return storeWhere(b, k.machine, k.runtime.getAddress(buffer, flat.base),
                      active, value, nullptr);
  if (active)
    value = b.CreateSelect(active, value, readLanes(buffer, flat, width));
  writeLanes(buffer, flat, width, value);
}

void LaneEvaluator::set(Value block, const Point &point, Reg value) {
  known[block].emplace_back(point, value);
}

LaneEvaluator LaneEvaluator::outOfStep(Kernel &k) {
  LaneEvaluator lanes(k);
  lanes.isOutOfStep = true;
  return lanes;
}

/// Reports a read that cannot happen: the index analysis lets no element
/// cancel, so an index with a stride is never computed from data that varies
/// along the row. If it does happen, an error is better than a wrong result.
Reg LaneEvaluator::refuse(Value block) {
  k.fail(block.getParentBlock()->getParentOp())
      << "would read a block before it is computed; this is a bug in Graft";
  return llvm::PoisonValue::get(getRegisterType(k.b, block.getType()));
}

Reg LaneEvaluator::get(const View &view, const Point &observer) {
  return get(view.value, locate(view, observer));
}

Reg LaneEvaluator::get(Value value, const Point &point) {
  if (!isBlock(value))
    return k.values.scalars.at(value);
  for (auto &[where, result] : known[value])
    if (where == point)
      return result;
  // The index analysis sees through a constant even if it has a buffer.
  bool isRead =
      k.plan.isStored(value) && !value.getDefiningOp<arith::ConstantOp>();
  if (isRead && isOutOfStep && k.values.unsettled.contains(value))
    return refuse(value);
  Reg result =
      isRead ? read(k.values.buffers.at(value), point) : compute(value, point);
  set(value, point, result);
  return result;
}

Reg LaneEvaluator::computeReshape(tt::ReshapeOp reshape, const Point &point) {
  auto getDenseStrides = [](ArrayRef<int64_t> shape) {
    SmallVector<int64_t> strides;
    for (unsigned dim = 0; dim < shape.size(); ++dim)
      strides.push_back(llvm::product_of(shape.drop_front(dim + 1)));
    return strides;
  };
  Value source = reshape.getSrc();
  Coord flat = flatten(point, getDenseStrides(getShape(reshape)));
  SmallVector<int64_t> strides = getDenseStrides(getShape(source));
  if (k.plan.isStored(source) &&
      k.values.buffers.at(source).strides == strides) {
    Buffer dense = k.values.buffers.at(source);
    dense.strides = {1};
    return read(dense, {flat});
  }
  Point from;
  for (auto [extent, stride] : llvm::zip(getShape(source), strides)) {
    Coord coord{k.b.CreateAnd(k.b.CreateLShr(flat.base, llvm::Log2_64(stride)),
                              extent - 1)};
    for (unsigned bit = 0; bit < kLaneBits; ++bit)
      coord.steps[bit] = flat.steps[bit] / stride % extent;
    from.push_back(coord);
  }
  return get(source, from);
}

Reg LaneEvaluator::computeGather(tt::GatherOp gather, const Point &point) {
  auto &b = k.b;
  const Buffer buffer = k.values.buffers.at(gather.getSrc());
  unsigned axis = gather.getAxis();
  Point others = point;
  others[axis] = Coord{b.index(0)};
  Reg indices = getVector(gather.getIndices(), point);
  indices = b.CreateZExtOrTrunc(indices, getTypeLike(b.getInt32Ty(), indices));
  // An index out of range gives some element, and never a fault.
  indices = b.CreateAnd(indices, getShape(gather.getSrc())[axis] - 1);
  Coord flat = flatten(others, buffer.strides);
  llvm::Type *type = getMemoryType(b, buffer.element);
  Reg result = b.spread(llvm::PoisonValue::get(type), width);
  for (unsigned lane = 0; lane < width; ++lane) {
    Reg along = b.CreateZExt(b.slice(indices, lane, 1), b.getInt64Ty());
    Reg offset =
        b.CreateAdd(b.CreateAdd(flat.base, b.index(flat.getOffset(lane))),
                    b.CreateMul(along, b.index(buffer.strides[axis])));
    Reg element = b.CreateLoad(type, k.runtime.getAddress(buffer, offset));
    result =
        width == 1 ? element : b.CreateInsertElement(result, element, lane);
  }
  return fromMemory(b, result, buffer.element);
}

Reg LaneEvaluator::computeReduce(tt::ReduceOp reduce, unsigned result,
                                 const Point &point) {
  unsigned axis = reduce.getAxis();
  SmallVector<Reg> total;
  for (int64_t i = 0; i < getShape(reduce.getSrcs()[0])[axis]; ++i) {
    Point from = point;
    from.insert(from.begin() + axis, Coord{k.b.index(i)});
    for (Value source : reduce.getSrcs())
      total.push_back(get(source, from));
    if (i > 0)
      total = emitRegion(k, reduce.getCombineOp(), total);
  }
  return total[result];
}

/// The first operand of `pair` where `side` is 0, and the second where it is 1.
Reg LaneEvaluator::choose(const Coord &side, Operation *pair,
                          const Point &point) {
  auto &b = k.b;
  Reg isSecond = b.CreateIsNotNull(getPositions(side, b.getInt32Ty()));
  if (auto *constant = dyn_cast<llvm::ConstantInt>(isSecond);
      constant && side.isUniform())
    return get(pair->getOperand(constant->isOne()), point);
  Reg first = getVector(pair->getOperand(0), point);
  return b.CreateSelect(isSecond, getVector(pair->getOperand(1), point), first);
}

Reg LaneEvaluator::compute(Value block, const Point &point) {
  auto &b = k.b;
  Operation *op = block.getDefiningOp();
  unsigned result = cast<OpResult>(block).getResultNumber();
  if (std::optional<View> source = getViewSource(block))
    return get(*source, point);
  if (isa<arith::ConstantOp, ub::PoisonOp>(op))
    return emitConstant(k, op);
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return emitLoad ? emitLoad(load) : refuse(block);
  if (auto reshape = dyn_cast<tt::ReshapeOp>(op))
    return computeReshape(reshape, point);
  if (auto gather = dyn_cast<tt::GatherOp>(op))
    return computeGather(gather, point);
  if (auto reduce = dyn_cast<tt::ReduceOp>(op))
    return computeReduce(reduce, result, point);
  if (auto range = dyn_cast<tt::MakeRangeOp>(op)) {
    Coord coord = point[0];
    coord.base =
        b.CreateAdd(coord.base, b.index(range.getStartAttr().getInt()));
    return getPositions(coord, b.getInt32Ty());
  }
  Point from = point;
  if (isa<tt::SplitOp>(op)) {
    from.push_back(Coord{b.index(result)});
    return get(op->getOperand(0), from);
  }
  if (isa<tt::JoinOp>(op)) {
    Coord side = from.pop_back_val();
    return choose(side, op, from);
  }
  if (isa<tt::CatOp>(op)) {
    int64_t half = getShape(op->getOperand(0))[0];
    Coord side{b.CreateLShr(point[0].base, llvm::Log2_64(half))};
    from[0].base = b.CreateAnd(point[0].base, half - 1);
    for (unsigned bit = 0; bit < kLaneBits; ++bit) {
      side.steps[bit] = point[0].steps[bit] / half;
      from[0].steps[bit] %= half;
    }
    return choose(side, op, from);
  }
  SmallVector<Reg> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(operand, point));
  return emitElementwise(k, op, operands);
}

} // namespace graft::cpu
