//===- Frame.cpp - Computes a block again, for other lanes ----------------===//

#include "Frame.h"
#include "Widths.h"

#include "graft/Analysis/Loops.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

/// Keeps the recursion within the stack.
static constexpr unsigned kMaxDepth = 500;

static bool spans(const View &view, unsigned axis) {
  return llvm::is_contained(view.dims, static_cast<int>(axis));
}

View align::viewOperand(const View &user, Value operand) {
  return getShape(operand).empty() ? View::of(operand)
                                   : View{operand, user.dims};
}

/// What `view` repeats or permutes, as the same observer sees it.
static std::optional<View> getSource(const View &view) {
  std::optional<View> source = getViewSource(view.value);
  if (source)
    for (int &dim : source->dims)
      dim = dim < 0 ? dim : view.dims[dim];
  return source;
}

/// The dimensions to insert into a block, so that it has its observer's.
/// Nothing if it would have to be transposed.
static std::optional<SmallVector<int>> getMissingDims(ArrayRef<int> dims,
                                                      unsigned rank) {
  SmallVector<int> missing;
  for (int dim : llvm::seq<int>(rank)) {
    bool takesNext =
        !dims.empty() && (dims.front() == dim ||
                          (dims.front() < 0 && !llvm::is_contained(dims, dim)));
    if (takesNext)
      dims = dims.drop_front();
    else
      missing.push_back(dim);
  }
  return dims.empty() ? std::optional(missing) : std::nullopt;
}

static bool isSameOnEachTrip(Value value, scf::ForOp loop) {
  bool isSame = true;
  visitSources(value, [&](Value each) {
    if (loop.isDefinedOutsideOfLoop(each))
      return false;
    Operation *op = each.getDefiningOp();
    return isSame &= op && isPure(op) && !op->getNumRegions();
  });
  return isSame;
}

static bool worksLaneByLane(Operation *op) {
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return !load.getIsVolatile() && !getShape(load.getPtr()).empty();
  if (auto assembly = dyn_cast<tt::ElementwiseInlineAsmOp>(op))
    return assembly.getPure() && assembly.getPackedElement() == 1;
  // A frame has lanes that the original lacks, which might divide by zero.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return getScalar(op->getOperand(1)) ||
           getUniformConstant(op->getOperand(1));
  return op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op);
}

bool Slice::addSources(const View &view) {
  Operation *op = view.value.getDefiningOp();
  if (getUniformConstant(view.value))
    return true;
  if (!spans(view, axis) && getMissingDims(view.dims, rank)) {
    leaves.insert(view.value);
    return true;
  }
  if (std::optional<View> source = getSource(view))
    return add(*source);
  if (!spans(view, axis) || depth > kMaxDepth)
    return false;
  if (std::optional<Induction> induction = Induction::match(view.value))
    return add({induction->getInitial(), view.dims}) &&
           llvm::all_of(induction->increments, [&](const Increment &each) {
             steps.push_back({each.amount, view.dims});
             return isSameOnEachTrip(each.amount, induction->loop) &&
                    add({each.amount, view.dims});
           });
  return op && (isa<tt::MakeRangeOp>(op) || worksLaneByLane(op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return add(viewOperand(view, operand));
         });
}

bool Slice::add(const View &view) {
  if (added.find(view))
    return true;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (!addSources(view))
    return false;
  added.insert(view, true);
  if (Operation *op = view.value.getDefiningOp(); op && spans(view, axis)) {
    ops.insert(op);
    if (isa<tt::LoadOp>(op))
      loads.push_back(view);
  }
  return true;
}

Value align::resize(ImplicitLocOpBuilder &builder, Value value, unsigned width,
                    bool isSigned) {
  unsigned own = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  Type type = withElement(value.getType(), builder.getIntegerType(width));
  if (width == own)
    return value;
  if (width < own)
    return arith::TruncIOp::create(builder, type, value);
  if (isSigned)
    return arith::ExtSIOp::create(builder, type, value);
  return arith::ExtUIOp::create(builder, type, value);
}

Frame::Frame(ImplicitLocOpBuilder &builder, const Slice &slice,
             ArrayRef<int64_t> original, unsigned axis, int64_t extent)
    : b(builder), slice(slice), shape{1}, axis(axis) {
  llvm::append_range(shape, original);
  shape[axis + 1] = extent;
}

Type Frame::getType(Type element) const {
  return RankedTensorType::get(shape, getElementTypeOrSelf(element));
}

Value Frame::constant(int64_t value) {
  return createInteger(b, getType(b.getI32Type()), value);
}

Value Frame::spread(Value perRow) {
  return b.createOrFold<tt::BroadcastOp>(getType(perRow.getType()), perRow);
}

Value align::createPositions(ImplicitLocOpBuilder &builder,
                             ArrayRef<int64_t> shape, unsigned axis) {
  Type element = builder.getI32Type();
  Value positions = tt::MakeRangeOp::create(
      builder, RankedTensorType::get({shape[axis]}, element), 0, shape[axis]);
  for (int dim : llvm::seq<int>(shape.size()))
    if (dim != static_cast<int>(axis))
      positions = tt::ExpandDimsOp::create(builder, positions, dim);
  return builder.createOrFold<tt::BroadcastOp>(
      RankedTensorType::get(shape, element), positions);
}

Value Frame::getPositions() { return createPositions(b, shape, axis + 1); }

Operation *Frame::cloneWith(Operation *op, ValueRange operands) {
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(getType(result.getType()));
  dropHints(copy);
  return copy;
}

Value Frame::getMask(const View &user, Value mask) {
  if (!mask)
    return used;
  return b.createOrFold<arith::AndIOp>(used, get(viewOperand(user, mask)));
}

Value Frame::get(const View &view) {
  if (const Value *value = known.find(view))
    return *value;
  Value value = compute(view);
  bind(view, value);
  return value;
}

/// What a loop carries is its first value plus the trips so far times its step.
Value Frame::advance(const View &view) {
  Induction induction = *Induction::match(view.value);
  scf::ForOp loop = induction.loop;
  Value done =
      arith::SubIOp::create(b, loop.getInductionVar(), loop.getLowerBound());
  Value trip = arith::DivUIOp::create(b, done, loop.getStep());
  Value value = get({induction.getInitial(), view.dims});
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(value));
  unsigned width = integer ? integer.getWidth() : 64;
  trip = resize(b, trip, width, false);
  trip = tt::SplatOp::create(b, getType(trip.getType()), trip);
  for (const Increment &each : induction.increments) {
    Value step = resize(b, get({each.amount, view.dims}), width, true);
    Value moved = arith::MulIOp::create(b, step, trip);
    if (!integer)
      value = tt::AddPtrOp::create(b, value.getType(), value, moved);
    else if (each.isSubtracted)
      value = arith::SubIOp::create(b, value, moved);
    else
      value = arith::AddIOp::create(b, value, moved);
  }
  return value;
}

Value Frame::fuse(const View &sum, unsigned productPlace) {
  Operation *op = sum.value.getDefiningOp();
  Operation *product = op->getOperand(productPlace).getDefiningOp();
  Value x = get(viewOperand(sum, product->getOperand(0)));
  Value y = get(viewOperand(sum, product->getOperand(1)));
  Value rest = get(viewOperand(sum, op->getOperand(1 - productPlace)));
  if (isa<arith::SubFOp>(op)) {
    Value &subtracted = productPlace == 0 ? rest : x;
    Value zero = createConstant(b, x.getType(),
                                b.getFloatAttr(getElementTypeOrSelf(x), -0.0));
    subtracted = arith::SubFOp::create(b, zero, subtracted);
  }
  return math::FmaOp::create(b, x, y, rest);
}

Value Frame::compute(const View &view) {
  Value value = view.value;
  Type type = getType(value.getType());
  if (Attribute constant = getUniformConstant(value))
    return createConstant(b, type, cast<TypedAttr>(constant));
  if (getShape(value).empty())
    return tt::SplatOp::create(b, type, value);
  if (!spans(view, axis))
    if (auto missing = getMissingDims(view.dims, shape.size() - 1)) {
      for (int dim : *missing)
        value = tt::ExpandDimsOp::create(b, value, dim);
      return spread(tt::ExpandDimsOp::create(b, value, 0));
    }
  if (std::optional<View> source = getSource(view))
    return get(*source);
  Operation *op = value.getDefiningOp();
  if (!op)
    return advance(view);
  if (auto range = dyn_cast<tt::MakeRangeOp>(op))
    return b.createOrFold<arith::AddIOp>(
        lanes, constant(range.getStartAttr().getInt()));
  if (auto fusion = slice.fused.find(op); fusion != slice.fused.end())
    return fuse(view, fusion->second);
  assert(!isa<tt::LoadOp>(op) && "loads are bound first");
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(viewOperand(view, operand)));
  Operation *copy = cloneWith(op, operands);
  for (auto [result, copied] : llvm::zip(op->getResults(), copy->getResults()))
    bind({result, view.dims}, copied);
  return copy->getResult(cast<OpResult>(value).getResultNumber());
}
