//===- LateBarriers.cpp - Barriers that wait until after pipelining -------===//

#include "LateBarriers.h"

#include "graft/Support/Report.h"
#include "llvm/Support/FormatVariadic.h"

namespace errata {

static constexpr StringLiteral kRequests = "errata.barriers";

/// By name, since AMD's buffer instructions take the place of Triton's ops.
static StringRef getKind(Operation *op) {
  for (StringRef kind : {"atomic", "store"})
    if (op->getName().getStringRef().contains(kind))
      return kind;
  return {};
}

static Attribute describe(Operation *op, Side side) {
  llvm::json::Value lines = graft::describeLocation(op->getLoc());
  return StringAttr::get(
      op->getContext(),
      llvm::formatv("{0} {1} {2}", static_cast<int>(side), getKind(op), lines));
}

void askForBarrier(Operation *op, Side side) {
  auto module = op->getParentOfType<ModuleOp>();
  SmallVector<Attribute> requests{describe(op, side)};
  if (auto earlier = module->getAttrOfType<ArrayAttr>(kRequests))
    llvm::append_range(requests, earlier);
  module->setAttr(kRequests, ArrayAttr::get(op->getContext(), requests));
}

void placeBarriers(Search &search) {
  auto requests = cast_or_null<ArrayAttr>(search.module->removeAttr(kRequests));
  if (!requests)
    return;
  for (Operation *op : search.all<Operation *>()) {
    if (getKind(op).empty() || isa<ttg::LocalStoreOp>(op))
      continue;
    for (Side side : {Side::Before, Side::After}) {
      ImplicitLocOpBuilder b(op->getLoc(),
                             side == Side::Before ? op : op->getNextNode());
      if (llvm::is_contained(requests, describe(op, side)))
        tt::BarrierOp::create(b);
    }
  }
}

} // namespace errata
