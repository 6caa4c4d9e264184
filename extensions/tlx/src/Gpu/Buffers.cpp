//===- Buffers.cpp - Allocations and views as Triton's memdescs -----------===//

#include "Gpu/Buffers.h"

#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Ops.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace graft::tlx {

/// `count` of the tiles that `view` is a part of.
static ttg::MemDesc describeTiles(ViewType view, int64_t count) {
  MLIRContext *context = view.getContext();
  TileLayout tile = view.getLayout();
  if (view.getTile().size() == 1)
    return ttg::MemDesc::shared(
        {count, tile.columns}, view.getElementType(),
        ttg::Layout::swizzledShared(context, 1, 1, 1, {0}));
  int64_t swizzle = tile.getSwizzleBytes();
  return ttg::MemDesc::shared(
      {count, tile.rows, tile.columns}, view.getElementType(),
      swizzle
          ? ttg::Layout::nvmmaShared(context, swizzle, 8 * tile.elementBytes)
          : ttg::Layout::swizzledShared(context, 1, 1, 1, {1, 0}));
}

Value castTo(ImplicitLocOpBuilder &b, Value value, StringRef llvmType) {
  return UnrealizedConversionCastOp::create(
             b, parseType(llvmType, b.getContext()), value)
      .getResult(0);
}

Value toInteger(ImplicitLocOpBuilder &b, Value pointer, Type type) {
  return ttg::createOp(b, "llvm.ptrtoint", pointer, type)->getResult(0);
}

LogicalResult Buffers::allocate(ImplicitLocOpBuilder &b, const Marker &marker) {
  auto view = cast<ViewType>(marker.fields.getAs<TypeAttr>("view").getValue());
  int64_t count = marker.getInteger("count");
  ttg::MemDesc type = describeTiles(view, count);
  auto alloc = ttg::LocalAllocOp::create(b, type);
  ttg::setProperty(alloc, "alignment",
                   b.getI32IntegerAttr(
                       static_cast<int32_t>(marker.getInteger("alignment"))));
  Value parts =
      castTo(b, alloc,
             type.shape.size() == 2 ? "!llvm.struct<(ptr<3>, i32, i32)>"
                                    : "!llvm.struct<(ptr<3>, i32, i32, i32)>");
  Value pointer =
      ttg::createOp(b, "llvm.extractvalue", parts,
                    parseType("!llvm.ptr<3>", b.getContext()),
                    b.getNamedAttr("position", b.getDenseI64ArrayAttr(0)))
          ->getResult(0);
  Root root{alloc, toInteger(b, pointer, b.getI32Type()),
            count * view.getBytes()};
  if (!roots.try_emplace(marker.getInteger("root"), root).second)
    return emitError(b.getLoc(), "a pass has copied this allocation");
  return success();
}

Value Buffers::getView(ImplicitLocOpBuilder &b, ViewType view,
                       Place::Choice choice, Value address) const {
  auto integer = [&](int64_t value) {
    return createInteger(b, b.getI32Type(), value);
  };
  const Root &root = roots.at(choice.root);
  int64_t tileBytes = view.getLayout().getBytes();
  ttg::MemDesc tiles = describeTiles(view, root.bytes / tileBytes);
  Value buffer = root.memDesc;
  if (buffer.getType() != tiles.getType())
    buffer = ttg::MemDescReinterpretOp::create(b, buffer, tiles);
  Value offset =
      arith::SubIOp::create(b, address, integer(choice.root << kRootShift));
  buffer = ttg::MemDescIndexOp::create(
      b, buffer,
      arith::ShRUIOp::create(b, offset, integer(llvm::Log2_64(tileBytes))));
  if (view.isSlice()) {
    std::array<int32_t, 2> start = {static_cast<int32_t>(choice.row),
                                    static_cast<int32_t>(choice.column)};
    buffer = ttg::MemDescSubsliceOp::create(
        b, buffer, ArrayRef(start).take_back(view.getShape().size()),
        view.getShape());
  }
  return view.getTransposed() ? ttg::MemDescTransOp::create(b, buffer) : buffer;
}

Value Buffers::withView(ImplicitLocOpBuilder &b, Place place, Value address,
                        Type result, function_ref<Value(Value)> use) const {
  Place::Choice choice = place.choices.pop_back_val();
  if (place.choices.empty())
    return use(getView(b, place.view, choice, address));
  // All but the bits that number the tile tell the choices apart.
  TileLayout tile = place.view.getLayout();
  int64_t mask = -(int64_t{1} << kRootShift) | (tile.getBytes() - 1);
  int64_t bits =
      choice.root << kRootShift | tile.getOffset(choice.row, choice.column);
  Value isThis = arith::CmpIOp::create(
      b, arith::CmpIPredicate::eq,
      arith::AndIOp::create(b, address, createInteger(b, b.getI32Type(), mask)),
      createInteger(b, b.getI32Type(), bits));
  auto branch = scf::IfOp::create(b, result ? TypeRange(result) : TypeRange(),
                                  isThis, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  auto yield = [&](Value value) {
    if (value)
      scf::YieldOp::create(b, value);
  };
  b.setInsertionPointToStart(branch.thenBlock());
  yield(use(getView(b, place.view, choice, address)));
  b.setInsertionPointToStart(branch.elseBlock());
  yield(withView(b, place, address, result, use));
  return result ? branch.getResult(0) : Value();
}

} // namespace graft::tlx
