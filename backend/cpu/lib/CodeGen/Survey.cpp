//===- Survey.cpp - A window, from a load's first line and column ---------===//
//
// Indices that are clamped, or are looked up in a table, have no strides that
// the index analysis could find. But if each address is the sum of a part for
// its line and a part for its column, one line and one column tell of all.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Window.h"

#include "CodeGen/LaneEvaluator.h"
#include "Plan/Workload.h"

namespace graft::cpu {

/// The most that an offset of 32 bits may grow along a line.
constexpr int32_t kMaxGrowth = 1 << 20;
constexpr unsigned kMaxDepth = 16;
constexpr unsigned kBothDims = 3;

namespace {
class Surveyor {
public:
  Surveyor(Kernel &k, tt::LoadOp load)
      : k(k), b(k.b), load(load), shape(getShape(load)),
        bytes(getElementBytes(load.getType())) {}

  bool canSurvey();
  Window emit(std::array<Reg, 2> needed, const Buffer &table);

private:
  /// What the positions that are on add up to, along one dimension.
  struct Tally {
    Reg count, end, isUneven;
  };

  unsigned getDims(const View &view, unsigned depth = 0);
  bool isSeparable(const View &view, unsigned depth = 0);
  bool addOffset(const View &view);
  Tally emitPass(unsigned dim, Reg needed, Reg stride, const Buffer *table);
  Reg getAddress(LaneEvaluator &lanes, const Point &point);

  Kernel &k;
  CodeBuilder &b;
  tt::LoadOp load;
  ArrayRef<int64_t> shape;
  int64_t bytes;
  /// The parts of the mask, by the dimension that they vary along.
  std::array<SmallVector<View>, 2> parts;
  /// Offsets of 32 bits that vary along both, and must not wrap along a line.
  SmallVector<View> offsets;
  Reg isValid = nullptr;
};
} // namespace

/// What `view` only repeats or permutes, as its observer sees it.
static std::optional<View> findSource(const View &view) {
  std::optional<View> source = getViewSource(view.value);
  if (source)
    for (int &dim : source->dims)
      dim = dim < 0 ? dim : view.dims[dim];
  return source;
}

static View getOperand(const View &view, unsigned number) {
  Value operand = view.value.getDefiningOp()->getOperand(number);
  return {operand, isBlock(operand) ? view.dims : decltype(view.dims)()};
}

/// A bit for each dimension that `view` may vary along.
unsigned Surveyor::getDims(const View &view, unsigned depth) {
  unsigned dims = 0;
  for (int dim : view.dims)
    dims |= dim < 0 ? 0 : 1U << dim;
  Operation *op = view.value.getDefiningOp();
  if (getUniformConstant(view.value))
    return 0;
  if (dims != kBothDims || !op || depth > kMaxDepth / 2)
    return dims;
  if (std::optional<View> source = findSource(view))
    return getDims(*source, depth + 1);
  if (!isElementwise(op))
    return dims;
  dims = 0;
  for (unsigned number : llvm::seq(op->getNumOperands()))
    dims |= getDims(getOperand(view, number), depth + 1);
  return dims;
}

bool Surveyor::addOffset(const View &view) {
  Type type = getElementTypeOrSelf(view.value);
  if (type.isInteger(64) || getDims(view) != kBothDims)
    return true;
  offsets.push_back(view);
  return type.isInteger(32);
}

bool Surveyor::isSeparable(const View &view, unsigned depth) {
  if (getDims(view) != kBothDims)
    return true;
  // The operands of a block that has a buffer may be gone.
  if (depth > kMaxDepth || k.plan.isStored(view.value))
    return false;
  if (std::optional<View> source = findSource(view))
    return isSeparable(*source, depth + 1);
  Operation *op = view.value.getDefiningOp();
  if (isa<arith::ExtSIOp, tt::AddPtrOp>(op)) {
    if (!addOffset(getOperand(view, op->getNumOperands() - 1)))
      return false;
  } else if (isa<arith::MulIOp>(op)) {
    if (getDims(getOperand(view, 0)) && getDims(getOperand(view, 1)))
      return false;
  } else if (!isa<arith::AddIOp, arith::SubIOp>(op)) {
    return false;
  }
  return llvm::all_of(llvm::seq(op->getNumOperands()), [&](unsigned number) {
    return isSeparable(getOperand(view, number), depth + 1);
  });
}

bool Surveyor::canSurvey() {
  Workload work(k.plan, shape);
  work.add(load);
  std::optional<IndexExpr> step =
      k.indices.getStride(k.indices.getIndex(load.getPtr()).expr, 1);
  if (work.loads.size() > 1 || shape[1] > kMaxTabledLength ||
      (step && !(*step == IndexExpr(bytes))) ||
      !isSeparable(View::of(load.getPtr())))
    return false;
  Mask mask = load.getMask() ? k.indices.getMask(load.getMask()) : Mask();
  for (const Bound &bound : mask.bounds)
    mask.opaque.push_back(bound.comparison);
  for (const View &part : mask.opaque) {
    unsigned dims = getDims(part);
    if (dims == kBothDims)
      return false;
    parts[dims / 2].push_back(part);
  }
  return true;
}

Reg Surveyor::getAddress(LaneEvaluator &lanes, const Point &point) {
  Reg pointer = lanes.getVector(load.getPtr(), point);
  return b.CreatePtrToInt(pointer, getTypeLike(b.getInt64Ty(), pointer));
}

/// Goes along `dim` from the first element, and fills `table` if it is given.
Surveyor::Tally Surveyor::emitPass(unsigned dim, Reg needed, Reg stride,
                                   const Buffer *table) {
  auto width = static_cast<unsigned>(
      std::min<int64_t>(shape[dim], k.machine.vectorBytes / 4));
  auto spread = [&](Reg scalar) { return b.spread(scalar, width); };
  const Point origin(2, Coord{b.index(0)});
  LaneEvaluator first(k);
  Reg start = getAddress(first, origin);
  auto starts = llvm::map_to_vector(
      offsets, [&](const View &offset) { return first.get(offset, origin); });

  auto makeTotal = [&](Reg zero) {
    Variable total = b.makeVariable(spread(zero)->getType());
    b.write(total, spread(zero));
    return total;
  };
  Variable count = makeTotal(b.getInt32(0)), end = makeTotal(b.getInt32(0));
  Variable errors = makeTotal(b.index(0)), wraps = makeTotal(b.getFalse());
  Variable expected = makeTotal(b.index(0));
  Coord positions = origin[0];
  setConsecutive(positions, width);
  b.write(expected,
          b.CreateAdd(spread(start),
                      b.CreateMul(LaneEvaluator(k, width).getPositions(
                                      positions, b.getInt64Ty()),
                                  spread(stride))));
  auto update = [&](Variable total, llvm::Instruction::BinaryOps how, Reg by) {
    b.write(total, b.CreateBinOp(how, b.read(total), by));
  };
  b.emitLoop(shape[dim], width, [&](Reg at) {
    LaneEvaluator lanes(k, width);
    Point point = origin;
    point[dim] = {at, positions.steps};
    Reg position = lanes.getPositions(point[dim], b.getInt32Ty());
    Reg isOn = b.CreateICmpSLT(position,
                               spread(b.CreateTrunc(needed, b.getInt32Ty())));
    for (const View &part : parts[dim])
      isOn = b.CreateAnd(isOn, spread(lanes.get(part, point)));
    Reg address = getAddress(lanes, point);
    if (table)
      lanes.write(*table, {point[dim]},
                  b.CreateSelect(isOn, address, spread(b.index(0))));
    update(count, llvm::Instruction::Add,
           b.CreateZExt(isOn, position->getType()));
    b.write(end,
            b.CreateSelect(isOn, b.CreateAdd(position, spread(b.getInt32(1))),
                           b.read(end)));
    update(errors, llvm::Instruction::Or,
           b.CreateSelect(isOn, b.CreateXor(address, b.read(expected)),
                          spread(b.index(0))));
    update(expected, llvm::Instruction::Add,
           spread(b.CreateMul(stride, b.index(width))));
    for (auto [offset, atStart] : llvm::zip(offsets, starts)) {
      Reg value = spread(lanes.get(offset, point));
      update(wraps, llvm::Instruction::Or,
             dim == 0
                 ? b.CreateICmpSGT(value,
                                   spread(b.getInt32(INT32_MAX - kMaxGrowth)))
                 : b.CreateAnd(isOn, b.CreateICmpUGT(
                                         b.CreateSub(value, spread(atStart)),
                                         spread(b.getInt32(kMaxGrowth)))));
    }
  });

  auto reduce = [&](Variable total, llvm::Intrinsic::ID how) {
    Reg all = b.read(total);
    return b.CreateZExt(width == 1 ? all : b.CreateUnaryIntrinsic(how, all),
                        b.getInt64Ty());
  };
  isValid = b.CreateAnd(
      isValid,
      b.CreateIsNull(reduce(wraps, llvm::Intrinsic::vector_reduce_or)));
  Tally tally{reduce(count, llvm::Intrinsic::vector_reduce_add),
              reduce(end, llvm::Intrinsic::vector_reduce_umax),
              reduce(errors, llvm::Intrinsic::vector_reduce_or)};
  tally.isUneven = b.CreateOr(b.CreateIsNotNull(tally.isUneven),
                              b.CreateICmpNE(tally.count, tally.end));
  return tally;
}

Window Surveyor::emit(std::array<Reg, 2> needed, const Buffer &table) {
  LaneEvaluator lanes(k);
  Point point(2, Coord{b.index(0)});
  Reg start = getAddress(lanes, point);
  point[0].base = b.index(shape[0] > 1);
  Reg stride = b.CreateSub(getAddress(lanes, point), start);
  isValid = b.getTrue();
  Tally lines = emitPass(0, needed[0], stride, &table);
  Tally columns = emitPass(1, needed[1], b.index(bytes), nullptr);
  Reg null = llvm::Constant::getNullValue(b.getPtrTy());
  return {b.CreateAnd({isValid, b.CreateNot(columns.isUneven),
                       emitIsPaddedWithZeros(
                           k, load, {lines.count, columns.end}, needed)}),
          b.CreateSelect(lines.isUneven, null,
                         b.CreateIntToPtr(start, b.getPtrTy())),
          stride,
          {lines.end, columns.end},
          b.CreateSelect(lines.isUneven,
                         k.runtime.getAddress(table, b.index(0)), null)};
}

std::optional<Window> emitSurvey(Kernel &k, tt::LoadOp load,
                                 std::array<Reg, 2> needed,
                                 const Buffer &table) {
  Surveyor surveyor(k, load);
  return surveyor.canSurvey() ? std::optional(surveyor.emit(needed, table))
                              : std::nullopt;
}

} // namespace graft::cpu
