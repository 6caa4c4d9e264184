#include "Erratum.h"

namespace errata {

// The lowering looks only at a value's low bits.
static Detector histogramRange("histogram-range", [](Search &search) {
  SmallVector<tt::HistogramOp> histograms = search.all<tt::HistogramOp>();
  if (histograms.empty())
    return;
  graft::RangeAnalysis ranges(search.module);
  llvm::erase_if(histograms, [&](tt::HistogramOp op) {
    std::optional<graft::Interval> range = ranges.getRange(op.getSrc());
    return range && range->min >= 0 && range->max < getShape(op)[0];
  });
  for (tt::HistogramOp op : histograms) {
    if (!search.hit(op))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value counts = arith::CmpIOp::create(
        b, arith::CmpIPredicate::ult, op.getSrc(),
        createInteger(b, op.getSrc().getType(), getShape(op)[0]));
    if (op.getMask())
      counts = arith::AndIOp::create(b, counts, op.getMask());
    op.getMaskMutable().assign(counts);
  }
});

} // namespace errata
