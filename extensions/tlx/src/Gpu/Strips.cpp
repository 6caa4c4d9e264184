//===- Strips.cpp - Reads and writes slices strip by strip ----------------===//

#include "Gpu/Strips.h"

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

static bool needsCutting(ViewType view) {
  return view.getLayout().getSwizzleBytes() && narrowTile(view).isSlice();
}

/// `view` without its transposition, and with this many columns.
static ViewType withColumns(ViewType view, int64_t columns) {
  return ViewType::get(view.getContext(), view.getElementType(),
                       {view.getRows(), columns}, view.getTile(), false);
}

static Value permute(ImplicitLocOpBuilder &b, Value block,
                     ArrayRef<int32_t> order) {
  auto type = cast<RankedTensorType>(block.getType());
  SmallVector<int64_t> shape;
  for (int32_t axis : order)
    shape.push_back(type.getDimSize(axis));
  return tt::TransOp::create(b, type.clone(shape), block, order);
}

static Value getRightHalf(ImplicitLocOpBuilder &b, Value buffer,
                          ViewType half) {
  return SliceOp::create(b, buffer.getType(), buffer, TypeAttr::get(half),
                         b.getDenseI64ArrayAttr({0, half.getColumns()}));
}

static Value load(ImplicitLocOpBuilder &b, Value buffer, ViewType view) {
  RankedTensorType type = view.getBlockType();
  if (!needsCutting(view))
    return LoadOp::create(b, type, buffer, TypeAttr::get(view));
  if (view.getTransposed())
    return permute(b, load(b, buffer, withColumns(view, view.getColumns())),
                   {1, 0});
  ViewType half = withColumns(view, view.getColumns() / 2);
  Value left = load(b, buffer, half);
  Value right = load(b, getRightHalf(b, buffer, half), half);
  Value pairs = tt::JoinOp::create(
      b, type.clone({half.getRows(), half.getColumns(), 2}), left, right);
  return tt::ReshapeOp::create(b, type, permute(b, pairs, {0, 2, 1}));
}

static void store(ImplicitLocOpBuilder &b, Value buffer, Value block,
                  ViewType view) {
  if (!needsCutting(view)) {
    StoreOp::create(b, buffer, block, TypeAttr::get(view));
    return;
  }
  if (view.getTransposed())
    return store(b, buffer, permute(b, block, {1, 0}),
                 withColumns(view, view.getColumns()));
  ViewType half = withColumns(view, view.getColumns() / 2);
  RankedTensorType type = half.getBlockType();
  Value stacked = tt::ReshapeOp::create(
      b, type.clone({half.getRows(), 2, half.getColumns()}), block);
  auto halves =
      tt::SplitOp::create(b, type, type, permute(b, stacked, {0, 2, 1}));
  store(b, buffer, halves->getResult(0), half);
  store(b, getRightHalf(b, buffer, half), halves->getResult(1), half);
}

void cutIntoStrips(tt::FuncOp kernel) {
  kernel.walk([](Operation *op) {
    if (!isa<LoadOp, StoreOp, AsyncLoadOp>(op))
      return;
    Access access = getAccesses(op).front();
    if (!needsCutting(access.view))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (access.isWrite)
      store(b, access.buffer->get(), op->getOperand(1), access.view);
    else
      op->getResult(0).replaceAllUsesWith(
          load(b, access.buffer->get(), access.view));
    op->erase();
  });
}

} // namespace graft::tlx
