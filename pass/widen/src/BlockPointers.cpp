//===- BlockPointers.cpp - Offsets of block pointers past 32 bits ---------===//
//
// A block pointer multiplies in 64 bits, but takes its offsets in 32. Along a
// dimension that is longer than that, the base moves and the offset shrinks.
//
//===----------------------------------------------------------------------===//

#include "Widen.h"

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::triton;

namespace graft::widen {

/// The base moves by multiples of this, which keeps every alignment. At least
/// as much stays in the offset, for the block to step back by.
static constexpr int64_t kStride = 1 << 30;

static Value rebase(MakeTensorPtrOp make, unsigned dim) {
  ImplicitLocOpBuilder b(make.getLoc(), make);
  Type type = b.getI64Type();
  Value narrow = make.getOffsets()[dim];
  // Triton has made the user write this cast.
  auto cast = narrow.getDefiningOp<TruncIOp>();
  Value offset = cast ? cast.getIn() : ExtSIOp::create(b, type, narrow);
  Value stride = createInteger(b, type, kStride);
  Value excess = SubIOp::create(b, MaxSIOp::create(b, offset, stride), stride);
  Value shift = MulIOp::create(b, DivSIOp::create(b, excess, stride), stride);
  make.getBaseMutable().assign(
      AddPtrOp::create(b, make.getBase().getType(), make.getBase(),
                       MulIOp::create(b, shift, make.getStrides()[dim])));
  make.getShapeMutable()[dim].assign(
      SubIOp::create(b, make.getShape()[dim], shift));
  make.getOffsetsMutable()[dim].assign(
      TruncIOp::create(b, b.getI32Type(), SubIOp::create(b, offset, shift)));
  return offset;
}

SmallVector<Value> rebaseBlockPointers(ModuleOp module, bool cudaGrid) {
  SmallVector<MakeTensorPtrOp> makers;
  module.walk([&](MakeTensorPtrOp make) { makers.push_back(make); });
  if (makers.empty())
    return {};
  Flow flow(module);
  RangeAnalysis ranges(module, getAssumptions(module, cudaGrid));
  Natures natures(flow, ranges);

  SmallVector<std::pair<MakeTensorPtrOp, unsigned>> longDimensions;
  for (MakeTensorPtrOp make : makers) {
    for (auto [dim, size, offset] :
         llvm::enumerate(make.getShape(), make.getOffsets())) {
      bool mayBeLong =
          natures.get(size).hasProduct || !fitsSigned(*ranges.getRange(size));
      if (mayBeLong && (natures.getKind(offset) != Kind::Exact ||
                        offset.getDefiningOp<TruncIOp>()))
        longDimensions.emplace_back(make, dim);
    }
  }
  module.walk([&](AdvanceOp advance) {
    for (auto [make, dim] : longDimensions) {
      if (make.getType() == advance.getType() &&
          ranges.getRange(advance.getOffsets()[dim])->max < 0) {
        advance.emitWarning("a block pointer that starts past element 2**31 of "
                            "a dimension can step back by only 2**30 in all");
        return;
      }
    }
  });
  return llvm::map_to_vector(longDimensions, [](auto each) {
    return rebase(each.first, each.second);
  });
}

} // namespace graft::widen
