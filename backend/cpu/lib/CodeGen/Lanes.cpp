//===- Lanes.cpp - One vector's worth of any block ------------------------===//

#include "CodeGen/Lanes.h"

#include "llvm/Analysis/VectorUtils.h"

namespace graft::cpu {

int64_t Coord::getOffset(unsigned lane) const {
  int64_t offset = 0;
  for (unsigned bit = 0; bit < kLaneBits; ++bit)
    offset += (lane >> bit & 1) * steps[bit];
  return offset;
}

Point getFirstLane(Point point) {
  for (Coord &coord : point)
    coord.steps = {};
  return point;
}

Reg concatenate(Kernel &k, Reg low, Reg high) {
  if (auto *type = dyn_cast<llvm::FixedVectorType>(low->getType()))
    return k.b.CreateShuffleVector(
        low, high,
        llvm::createSequentialMask(0, 2 * type->getNumElements(), 0));
  Reg pair = k.b.CreateInsertElement(
      llvm::FixedVectorType::get(low->getType(), 2), low, uint64_t{0});
  return k.b.CreateInsertElement(pair, high, 1);
}

Reg slice(Kernel &k, Reg vector, unsigned first, unsigned count) {
  if (!vector->getType()->isVectorTy())
    return vector;
  if (count == 1)
    return k.b.CreateExtractElement(vector, first);
  return k.b.CreateShuffleVector(vector,
                                 llvm::createSequentialMask(first, count, 0));
}

Frame::Frame(Kernel &k, ArrayRef<int64_t> shape, int64_t maxWidth)
    : k(k), shape(shape), dim(getInnerDim(shape)),
      origin(shape.size(), Coord{k.index(0)}) {
  unsigned bit = 0;
  for (unsigned d = shape.size(); d-- > 0;) {
    for (int64_t covered = 1; covered < shape[d] && width < maxWidth;) {
      origin[d].steps[bit++] = covered;
      width *= 2;
      covered *= 2;
      dim = d;
      step = covered;
    }
  }
}

Point Frame::at(Point row, Reg position) const {
  row[dim].base = position;
  return row;
}

Reg Frame::getStepNumber(const Point &point) const {
  Reg number = k.index(0);
  for (unsigned d = 0; d < dim; ++d)
    number =
        k.b.CreateAdd(k.b.CreateMul(number, k.index(shape[d])), point[d].base);
  return k.b.CreateAdd(k.b.CreateMul(number, k.index(shape[dim] / step)),
                       k.b.CreateLShr(point[dim].base, llvm::Log2_64(step)));
}

void Frame::forEachRow(function_ref<void(const Point &)> body) const {
  int64_t rows = llvm::product_of(ArrayRef(shape).take_front(dim));
  k.emitLoop(rows, 1, [&](Reg row) {
    Point point = origin;
    int64_t after = rows;
    for (unsigned d = 0; d < dim; ++d) {
      bool isOutermost = after == rows;
      after /= shape[d];
      if (shape[d] == 1)
        continue;
      Reg position = k.b.CreateLShr(row, llvm::Log2_64(after));
      point[d].base =
          isOutermost ? position : k.b.CreateAnd(position, shape[d] - 1);
    }
    body(point);
  });
}

void Frame::forEachStep(function_ref<void(const Point &)> body) const {
  forEachRow([&](const Point &row) {
    k.emitLoop(shape[dim], step,
               [&](Reg position) { body(at(row, position)); });
  });
}

Point Lanes::locate(const View &view, const Point &observer) {
  Point point;
  for (int dim : view.dims)
    point.push_back(dim < 0 ? Coord{k.index(0)} : observer[dim]);
  return point;
}

Reg Lanes::getPositions(const Coord &coord, llvm::Type *type) {
  Reg base = k.b.CreateTrunc(coord.base, type);
  if (coord.isUniform())
    return base;
  SmallVector<llvm::Constant *> offsets;
  for (unsigned lane = 0; lane < width; ++lane)
    offsets.push_back(llvm::ConstantInt::get(type, coord.getOffset(lane),
                                             /*IsSigned=*/false,
                                             /*ImplicitTrunc=*/true));
  return k.b.CreateAdd(k.spread(base, width),
                       llvm::ConstantVector::get(offsets));
}

Coord Lanes::flatten(const Point &point, ArrayRef<int64_t> strides) {
  Coord flat{k.index(0)};
  for (auto [coord, stride] : llvm::zip(point, strides)) {
    flat.base = k.b.CreateNSWAdd(flat.base,
                                 k.b.CreateNSWMul(coord.base, k.index(stride)));
    for (unsigned bit = 0; bit < kLaneBits; ++bit)
      flat.steps[bit] += coord.steps[bit] * stride;
  }
  return flat;
}

Reg Lanes::readLanes(const Buffer &buffer, Coord flat, unsigned count) {
  llvm::Type *type = k.getMemoryType(buffer.element);
  llvm::Align align(getElementBytes(buffer.element));
  int64_t span = flat.getOffset(count - 1) + 1;
  if (span == 1)
    return k.spread(
        k.b.CreateAlignedLoad(type, k.getAddress(buffer, flat.base), align),
        count);
  if (span <= 2 * int64_t{count}) {
    Reg window = k.b.CreateAlignedLoad(
        llvm::FixedVectorType::get(type, llvm::PowerOf2Ceil(span)),
        k.getAddress(buffer, flat.base), align);
    SmallVector<int> order;
    for (unsigned lane = 0; lane < count; ++lane)
      order.push_back(static_cast<int>(flat.getOffset(lane)));
    return k.b.CreateShuffleVector(window, order);
  }
  Reg low = readLanes(buffer, flat, count / 2);
  flat.base = k.b.CreateAdd(flat.base, k.index(flat.getOffset(count / 2)));
  return concatenate(k, low, readLanes(buffer, flat, count / 2));
}

Reg Lanes::read(const Buffer &buffer, const Point &point) {
  Coord flat = flatten(point, buffer.strides);
  return k.fromMemory(readLanes(buffer, flat, flat.isUniform() ? 1 : width),
                      buffer.element);
}

void Lanes::writeLanes(const Buffer &buffer, Coord flat, unsigned count,
                       Reg value) {
  if (llvm::all_of(llvm::seq(count), [&](unsigned lane) {
        return flat.getOffset(lane) == lane;
      })) {
    k.b.CreateAlignedStore(value, k.getAddress(buffer, flat.base),
                           llvm::Align(getElementBytes(buffer.element)));
    return;
  }
  count /= 2;
  writeLanes(buffer, flat, count, slice(k, value, 0, count));
  flat.base = k.b.CreateAdd(flat.base, k.index(flat.getOffset(count)));
  writeLanes(buffer, flat, count, slice(k, value, count, count));
}

void Lanes::write(const Buffer &buffer, const Point &point, Reg value) {
  writeLanes(buffer, flatten(point, buffer.strides), width,
             k.spread(k.toMemory(value), width));
}

void Lanes::set(Value block, const Point &point, Reg value) {
  known[block].emplace_back(point, value);
}

Lanes Lanes::outOfStep(Kernel &k) {
  Lanes lanes(k);
  lanes.isOutOfStep = true;
  return lanes;
}

/// An index with a stride is never computed from data that varies along the
/// row, since the index analysis lets no element cancel. Should one be, this
/// gives an error in place of a wrong result.
Reg Lanes::refuse(Value block) {
  k.fail(block.getParentBlock()->getParentOp())
      << "would read a block before it is computed; this is a bug in Graft";
  return llvm::PoisonValue::get(k.getType(block.getType()));
}

Reg Lanes::get(const View &view, const Point &observer) {
  return get(view.value, locate(view, observer));
}

Reg Lanes::get(Value value, const Point &point) {
  if (!isBlock(value))
    return k.scalars.at(value);
  for (auto &[where, result] : known[value])
    if (where == point)
      return result;
  // The index analysis sees through a constant even if it has a buffer.
  bool isRead =
      k.plan.isStored(value) && !value.getDefiningOp<arith::ConstantOp>();
  if (isRead && isOutOfStep && k.unsettled.contains(value))
    return refuse(value);
  Reg result =
      isRead ? read(k.buffers.at(value), point) : compute(value, point);
  set(value, point, result);
  return result;
}

Reg Lanes::computeReshape(tt::ReshapeOp reshape, const Point &point) {
  auto getDenseStrides = [](ArrayRef<int64_t> shape) {
    SmallVector<int64_t> strides;
    for (unsigned dim = 0; dim < shape.size(); ++dim)
      strides.push_back(llvm::product_of(shape.drop_front(dim + 1)));
    return strides;
  };
  Value source = reshape.getSrc();
  Coord flat = flatten(point, getDenseStrides(getShape(reshape)));
  SmallVector<int64_t> strides = getDenseStrides(getShape(source));
  if (k.plan.isStored(source) && k.buffers.at(source).strides == strides) {
    Buffer dense = k.buffers.at(source);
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

Reg Lanes::computeGather(tt::GatherOp gather, const Point &point) {
  auto &b = k.b;
  const Buffer buffer = k.buffers.at(gather.getSrc());
  unsigned axis = gather.getAxis();
  Point others = point;
  others[axis] = Coord{k.index(0)};
  Reg indices = getVector(gather.getIndices(), point);
  indices = b.CreateZExtOrTrunc(indices, getTypeLike(b.getInt32Ty(), indices));
  // An index out of range gives some element, and never a fault.
  indices = b.CreateAnd(indices, getShape(gather.getSrc())[axis] - 1);
  Coord flat = flatten(others, buffer.strides);
  llvm::Type *type = k.getMemoryType(buffer.element);
  Reg result = k.spread(llvm::PoisonValue::get(type), width);
  for (unsigned lane = 0; lane < width; ++lane) {
    Reg along = b.CreateZExt(slice(k, indices, lane, 1), b.getInt64Ty());
    Reg offset =
        b.CreateAdd(b.CreateAdd(flat.base, k.index(flat.getOffset(lane))),
                    b.CreateMul(along, k.index(buffer.strides[axis])));
    Reg element = b.CreateLoad(type, k.getAddress(buffer, offset));
    result =
        width == 1 ? element : b.CreateInsertElement(result, element, lane);
  }
  return k.fromMemory(result, buffer.element);
}

Reg Lanes::computeReduce(tt::ReduceOp reduce, unsigned result,
                         const Point &point) {
  unsigned axis = reduce.getAxis();
  SmallVector<Reg> total;
  for (int64_t i = 0; i < getShape(reduce.getSrcs()[0])[axis]; ++i) {
    Point from = point;
    from.insert(from.begin() + axis, Coord{k.index(i)});
    for (Value source : reduce.getSrcs())
      total.push_back(get(source, from));
    if (i > 0)
      total = emitRegion(k, reduce.getCombineOp(), total);
  }
  return total[result];
}

/// The first operand of `pair` where `side` is 0, and the second where it is 1.
Reg Lanes::choose(const Coord &side, Operation *pair, const Point &point) {
  Reg isSecond = k.b.CreateIsNotNull(getPositions(side, k.b.getInt32Ty()));
  if (auto *constant = dyn_cast<llvm::ConstantInt>(isSecond);
      constant && side.isUniform())
    return get(pair->getOperand(constant->isOne()), point);
  Reg first = getVector(pair->getOperand(0), point);
  return k.b.CreateSelect(isSecond, getVector(pair->getOperand(1), point),
                          first);
}

Reg Lanes::compute(Value block, const Point &point) {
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
        k.b.CreateAdd(coord.base, k.index(range.getStartAttr().getInt()));
    return getPositions(coord, k.b.getInt32Ty());
  }
  Point from = point;
  if (isa<tt::SplitOp>(op)) {
    from.push_back(Coord{k.index(result)});
    return get(op->getOperand(0), from);
  }
  if (isa<tt::JoinOp>(op)) {
    Coord side = from.pop_back_val();
    return choose(side, op, from);
  }
  if (isa<tt::CatOp>(op)) {
    int64_t half = getShape(op->getOperand(0))[0];
    Coord side{k.b.CreateLShr(point[0].base, llvm::Log2_64(half))};
    from[0].base = k.b.CreateAnd(point[0].base, half - 1);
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

void Inputs::add(const Plan &plan, Value value) {
  visit(plan, View::of(value), true);
}

void Inputs::addDefinition(const Plan &plan, Value block) {
  expand(plan, View::of(block), true);
}

void Inputs::visit(const Plan &plan, const View &view, bool isInOrder) {
  Value value = view.value;
  if (!seen.insert({value, isInOrder}).second)
    return;
  if (isBlock(value) && !plan.isStored(value)) {
    expand(plan, view, isInOrder);
    return;
  }
  if (isBlock(value) && !plan.isOpaque(value)) {
    // Probes read it ahead of the loop, so an earlier loop must define it.
    isInOrder = false;
    expand(plan, view, false);
  }
  bool isHere =
      isBlock(value) && isInOrder && getShape(value) == ArrayRef(shape);
  (isHere ? inOrder : others).insert(value);
  if (isBlock(value))
    elementBytes = std::max(elementBytes, getElementBytes(value.getType()));
}

void Inputs::expand(const Plan &plan, const View &view, bool isInOrder) {
  Operation *op = view.value.getDefiningOp();
  ops.push_back(op);
  if (!plan.isAddressing(view.value)) {
    cost += getCost(op);
    elementBytes =
        std::max(elementBytes, getElementBytes(view.value.getType()));
  }
  if (std::optional<View> source = getViewSource(view.value)) {
    isInOrder &= !isa<tt::BroadcastOp, tt::TransOp>(op);
    for (int &dim : source->dims)
      dim = dim < 0 ? dim : view.dims[dim];
    visit(plan, *source, isInOrder);
    return;
  }
  if (isa<tt::LoadOp>(op))
    loads.push_back(view);
  if (isInOrder && !plan.isStored(view.value) &&
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    divisions.push_back(view);
  bool keepsOrder = isElementwise(op) || isa<tt::LoadOp>(op);
  for (Value operand : op->getOperands())
    visit(plan,
          keepsOrder && isBlock(operand) ? View{operand, view.dims}
                                         : View::of(operand),
          isInOrder && keepsOrder);
}

int64_t Inputs::getWidth(const Machine &machine) const {
  // Several vectors at once hide latency, until the body is too long to decode.
  int64_t vectors = cost <= 250 ? 4 : cost <= 600 ? 2 : 1;
  int64_t lanes = machine.vectorBytes / std::max<int64_t>(elementBytes, 4);
  return std::min<int64_t>(
      std::max<int64_t>(vectors * lanes, machine.vectorBytes / 4), kMaxWidth);
}

} // namespace graft::cpu
