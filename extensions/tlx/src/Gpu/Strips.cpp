//===- Strips.cpp - Takes slices with gaps strip by strip -----------------===//

#include "Gpu/Strips.h"

#include "graft/Dialect/TT/Utils.h"

using namespace mlir;

namespace graft::tlx {

ViewType narrowTile(ViewType view) {
  TileLayout layout = view.getLayout();
  SmallVector<int64_t> tile(view.getShape());
  if (view.isSlice() && view.getRows() > 1) {
    if (!layout.getSwizzleBytes())
      tile.back() = layout.columns;
    else if (view.getColumns() > layout.getStripColumns())
      tile.front() = layout.rows;
  }
  return ViewType::get(view.getContext(), view.getElementType(),
                       view.getShape(), tile, view.getTransposed());
}

static bool hasGaps(ViewType view) {
  return view.getLayout().getSwizzleBytes() && !view.cutsSwizzle() &&
         narrowTile(view).isSlice();
}

namespace {
/// A block, or the address of a view.
struct Matrix {
  Value value;
  ViewType view;

  bool hasGaps() const { return view && tlx::hasGaps(view); }
  /// The axis of the matrix along which its strips follow each other.
  int getStripAxis() const { return view.getTransposed() ? 0 : 1; }
};

struct Cutter {
  ImplicitLocOpBuilder b;
  int64_t warps;

  Value permute(Value block, ArrayRef<int32_t> order) {
    auto type = cast<RankedTensorType>(block.getType());
    return tt::TransOp::create(
        b,
        type.clone(llvm::map_to_vector(
            order, [&](int32_t axis) { return type.getDimSize(axis); })),
        block, order);
  }

  std::array<Value, 2> split(Value block, int axis) {
    auto type = cast<RankedTensorType>(block.getType());
    SmallVector<int64_t> half(type.getShape());
    half[axis] /= 2;
    SmallVector<int64_t> stacked = half;
    stacked.insert(stacked.begin() + axis, 2);
    Value pairs = permute(tt::ReshapeOp::create(b, type.clone(stacked), block),
                          {1 - axis, 2, axis});
    auto halves =
        tt::SplitOp::create(b, type.clone(half), type.clone(half), pairs);
    return {halves->getResult(0), halves->getResult(1)};
  }

  Value join(Value first, Value second, int axis) {
    auto type = cast<RankedTensorType>(first.getType());
    SmallVector<int64_t> shape(type.getShape());
    Value pairs = tt::JoinOp::create(b, type.clone({shape[0], shape[1], 2}),
                                     first, second);
    shape[axis] *= 2;
    return tt::ReshapeOp::create(b, type.clone(shape),
                                 axis ? permute(pairs, {0, 2, 1})
                                      : permute(pairs, {2, 0, 1}));
  }

  std::array<Matrix, 2> split(Matrix matrix, int axis) {
    ViewType view = matrix.view;
    if (!view) {
      auto [first, second] = split(matrix.value, axis);
      return {{{first, {}}, {second, {}}}};
    }
    int stored = view.getTransposed() ? 1 - axis : axis;
    SmallVector<int64_t> shape(view.getShape()), offsets(2);
    offsets[stored] = shape[stored] /= 2;
    auto half = ViewType::get(view.getContext(), view.getElementType(), shape,
                              view.getTile(), view.getTransposed());
    Value second =
        SliceOp::create(b, b.getI32Type(), matrix.value, TypeAttr::get(half),
                        b.getDenseI64ArrayAttr(offsets));
    return {{{matrix.value, half}, {second, half}}};
  }

  Value load(Matrix source) {
    if (!source.hasGaps())
      return LoadOp::create(b, source.view.getBlockType(), source.value,
                            TypeAttr::get(source.view));
    auto [first, second] = split(source, source.getStripAxis());
    Value start = load(first);
    return join(start, load(second), source.getStripAxis());
  }

  void store(Matrix target, Value block) {
    if (!target.hasGaps()) {
      StoreOp::create(b, target.value, block, TypeAttr::get(target.view));
      return;
    }
    int axis = target.getStripAxis();
    for (auto [half, part] : llvm::zip(split(target, axis), split(block, axis)))
      store(half, part);
  }

  Value finish(Value sum) {
    return DotWaitOp::create(b, sum.getType(), sum, 0);
  }

  /// More dots only make each of the kernel's waits cover more.
  Value multiply(Matrix left, Matrix right, Value sum, Value useSum) {
    if (left.hasGaps() && left.getStripAxis() == 0)
      return multiply({load(left), {}}, right, sum, useSum);
    if (left.hasGaps() || (right.hasGaps() && right.getStripAxis() == 0)) {
      std::array<Matrix, 2> lefts = split(left, 1), rights = split(right, 0);
      sum = multiply(lefts[0], rights[0], sum, useSum);
      return multiply(lefts[1], rights[1], sum,
                      createInteger(b, b.getI1Type(), 1));
    }
    // One instruction may span strips, if it takes all the columns.
    ArrayRef<int64_t> shape = getShape(sum);
    if (right.hasGaps() && (shape[0] < 16 * warps || shape[1] > 256)) {
      emitRemark(b.getLoc(),
                 "on this Triton, a dot of such a slice waits for its result");
      std::array<Value, 2> sums = split(finish(sum), 1);
      for (auto [half, part] : llvm::zip(split(right, 1), sums))
        part = finish(multiply(left, half, part, useSum));
      return join(sums[0], sums[1], 1);
    }
    return DotOp::create(b, sum.getType(), left.value, right.value, sum, useSum,
                         left.view ? TypeAttr::get(left.view) : TypeAttr(),
                         TypeAttr::get(right.view));
  }
};
} // namespace

void cutIntoStrips(tt::FuncOp kernel, int64_t warps) {
  kernel.walk([&](Operation *op) {
    SmallVector<Access, 2> accesses = getAccesses(op);
    if (!isa<LoadOp, StoreOp, AsyncLoadOp, DotOp>(op) ||
        llvm::none_of(accesses, [](Access it) { return hasGaps(it.view); }))
      return;
    Cutter cutter{{op->getLoc(), op}, getWarps(op, warps)};
    Matrix last{accesses.back().buffer->get(), accesses.back().view};
    if (auto dot = dyn_cast<DotOp>(op))
      dot.replaceAllUsesWith(
          cutter.multiply({dot.getA(), dot.getAView().value_or(ViewType())},
                          last, dot.getAcc(), dot.getUseAcc()));
    else if (auto load = dyn_cast<LoadOp>(op))
      load.replaceAllUsesWith(cutter.load(last));
    else
      cutter.store(last, op->getOperand(1));
    op->erase();
  });
}

} // namespace graft::tlx
