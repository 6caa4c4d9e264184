//===- Elements.cpp - Reaches a slice element by element ------------------===//

#include "Gpu/Elements.h"

#include "graft/Dialect/TT/Utils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace graft::tlx {

/// `TileLayout::getOffset` and `TileLayout::swizzle`, for a block.
static Value getAddresses(ImplicitLocOpBuilder &b, Value start, ViewType view) {
  RankedTensorType type = view.getBlockType().clone(b.getI32Type());
  auto all = [&](int64_t value) { return createInteger(b, type, value); };
  auto count = [&](int axis) -> Value {
    SmallVector<int64_t> shape(type.getShape());
    Value range =
        tt::MakeRangeOp::create(b, type.clone({shape[axis]}), 0, shape[axis]);
    shape[1 - axis] = 1;
    return tt::BroadcastOp::create(
        b, type,
        tt::ExpandDimsOp::create(b, type.clone(shape), range, 1 - axis));
  };
  TileLayout tile = view.getLayout();
  int64_t width = tile.getStripColumns();
  Value row = count(view.getTransposed()),
        column = count(!view.getTransposed());
  Value address = tt::SplatOp::create(b, type, start);
  auto add = [&](Value steps, int64_t bytes) {
    address = arith::AddIOp::create(
        b, address, arith::MulIOp::create(b, steps, all(bytes)));
  };
  add(row, tile.getOffset(1, 0));
  add(arith::DivUIOp::create(b, column, all(width)), tile.getOffset(0, width));
  add(arith::RemUIOp::create(b, column, all(width)), tile.elementBytes);
  Value rowBits = arith::ShRUIOp::create(b, address, all(3));
  return arith::XOrIOp::create(
      b, address,
      arith::AndIOp::create(b, rowBits, all(tile.getSwizzleBytes() - 16)));
}

namespace {
/// An element travels as an integer, in a register of at least 32 bits.
struct Element {
  unsigned bits;
  RankedTensorType integers, registers;
  char constraint;

  explicit Element(ViewType view)
      : bits(view.getElementType().getIntOrFloatBitWidth()),
        integers(view.getBlockType().clone(
            IntegerType::get(view.getContext(), bits))),
        registers(integers.clone(
            IntegerType::get(view.getContext(), std::max(bits, 32U)))),
        constraint(bits == 64 ? 'l' : 'r') {}
};
} // namespace

Value loadElements(ImplicitLocOpBuilder &b, Value start, ViewType view) {
  Element element(view);
  Value block =
      tt::ElementwiseInlineAsmOp::create(
          b, element.registers,
          llvm::formatv("ld.shared.u{0} $0, [$1];", element.bits).str(),
          llvm::formatv("={0},r,~{{memory}", element.constraint).str(),
          /*pure=*/false, 1, getAddresses(b, start, view))
          .getResult()[0];
  if (element.bits < 32)
    block = arith::TruncIOp::create(b, element.integers, block);
  return tt::BitcastOp::create(b, view.getBlockType(), block);
}

void storeElements(ImplicitLocOpBuilder &b, Value start, ViewType view,
                   Value block) {
  Element element(view);
  block = tt::BitcastOp::create(b, element.integers, block);
  if (element.bits < 32)
    block = arith::ExtUIOp::create(b, element.registers, block);
  Value addresses = getAddresses(b, start, view);
  tt::ElementwiseInlineAsmOp::create(
      b, addresses.getType(),
      llvm::formatv("st.shared.u{0} [$1], $2;", element.bits).str(),
      llvm::formatv("=r,r,{0},~{{memory}", element.constraint).str(),
      /*pure=*/false, 1, ValueRange{addresses, block});
}

} // namespace graft::tlx
