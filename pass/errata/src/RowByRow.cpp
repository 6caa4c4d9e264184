//===- RowByRow.cpp - Gathers and scatters as loads and stores ------------===//

#include "RowByRow.h"

namespace errata {

namespace {
/// A loop over the rows of a tile. The builder is left inside it.
struct RowLoop {
  RowLoop(ImplicitLocOpBuilder &b, Value rows, RankedTensorType tile,
          bool carriesTile);

  /// The tile and one of its rows as integers, which can be selected and merged
  /// without a change to any bit.
  RankedTensorType tileBits, rowBits;
  scf::ForOp loop;
  /// This trip's row of the array, and where it is in the tile.
  Value row, isInRow;
};
} // namespace

RowLoop::RowLoop(ImplicitLocOpBuilder &b, Value rows, RankedTensorType tile,
                 bool carriesTile)
    : tileBits(tile.clone(b.getIntegerType(tile.getElementTypeBitWidth()))),
      rowBits(tileBits.clone({1, tile.getDimSize(1)})) {
  Type index = b.getI32Type();
  int64_t count = tile.getDimSize(0);
  auto line = RankedTensorType::get(count, index);
  if (rows.getType() != line)
    rows = arith::ExtSIOp::create(b, line, rows);
  SmallVector<Value> carried;
  if (carriesTile)
    carried.push_back(createInteger(b, tileBits, 0));
  Value first = createInteger(b, index, 0), one = createInteger(b, index, 1);
  loop = scf::ForOp::create(b, first, createInteger(b, index, count), one,
                            carried);
  loop->setAttr("tt.num_stages", b.getI32IntegerAttr(1));
  b.setInsertionPointToStart(loop.getBody());

  Value places = tt::MakeRangeOp::create(b, line, 0, count);
  Value isCurrent = arith::CmpIOp::create(
      b, arith::CmpIPredicate::eq, places,
      tt::SplatOp::create(b, line, loop.getInductionVar()));
  row = mergeRows(
      b, index,
      arith::SelectOp::create(b, isCurrent, rows, createInteger(b, line, 0)));
  isInRow = tt::BroadcastOp::create(b, tile.clone(b.getI1Type()),
                                    tt::ExpandDimsOp::create(b, isCurrent, 1));
}

void gatherRowByRow(tt::DescriptorGatherOp gather) {
  ImplicitLocOpBuilder b(gather.getLoc(), gather);
  auto tile = cast<RankedTensorType>(gather.getType());
  RowLoop rows(b, gather.getXOffsets(), tile, /*carriesTile=*/true);
  Value row = tt::DescriptorLoadOp::create(
      b, rows.rowBits.clone(tile.getElementType()), gather.getDesc(),
      ValueRange{rows.row, gather.getYOffset()});
  row = b.createOrFold<tt::BitcastOp>(rows.rowBits, row);
  Value filled = arith::SelectOp::create(
      b, rows.isInRow, tt::BroadcastOp::create(b, rows.tileBits, row),
      rows.loop.getRegionIterArg(0));
  scf::YieldOp::create(b, filled);
  b.setInsertionPoint(gather);
  replaceOp(gather,
            b.createOrFold<tt::BitcastOp>(tile, rows.loop.getResult(0)));
}

void scatterRowByRow(tt::DescriptorScatterOp scatter) {
  ImplicitLocOpBuilder b(scatter.getLoc(), scatter);
  auto tile = cast<RankedTensorType>(scatter.getSrc().getType());
  RowLoop rows(b, scatter.getXOffsets(), tile, /*carriesTile=*/false);
  Value row = b.createOrFold<tt::BitcastOp>(rows.tileBits, scatter.getSrc());
  row = arith::SelectOp::create(b, rows.isInRow, row,
                                createInteger(b, rows.tileBits, 0));
  row = mergeRows(b, rows.tileBits.clone(tile.getShape().drop_front()), row);
  row = b.createOrFold<tt::BitcastOp>(rows.rowBits.clone(tile.getElementType()),
                                      tt::ExpandDimsOp::create(b, row, 0));
  tt::DescriptorStoreOp::create(b, scatter.getDesc(), row,
                                ValueRange{rows.row, scatter.getYOffset()});
  scatter.erase();
}

} // namespace errata
