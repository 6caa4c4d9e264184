//===- Memory.cpp - Marks allocations' lives, and finds addresses ---------===//
//
// Triton places the allocations, and gives the memory of one that has ended to
// others and to its own ops. Memory that changes hands must be quiet first.
//
//===----------------------------------------------------------------------===//

#include "Gpu/Memory.h"

#include "Gpu/Hazards.h"
#include "Gpu/Ptx.h"
#include "Gpu/Strips.h"
#include "graft/Dialect/TT/Utils.h"

using namespace mlir;

namespace graft::tlx {

static Value integer(ImplicitLocOpBuilder &b, int64_t value) {
  return createInteger(b, b.getI32Type(), value);
}

static Value markRoot(ImplicitLocOpBuilder &b, MarkerKind kind, int64_t root) {
  return Marker::create(b, kind, {}, {},
                        b.getNamedAttr("root", b.getI64IntegerAttr(root)));
}

static void markAlloc(ImplicitLocOpBuilder &b, int64_t root, ViewType view,
                      int64_t count, int64_t alignment) {
  Marker::create(b, MarkerKind::Alloc, {}, {},
                 {{"root", b.getI64IntegerAttr(root)},
                  {"count", b.getI64IntegerAttr(count)},
                  {"alignment", b.getI64IntegerAttr(alignment)},
                  {"view", TypeAttr::get(view)}});
}

/// Triton's own ops on blocks may use shared memory too.
static bool mayFollowOtherUse(Operation *op) {
  for (; op; op = op->getPrevNode())
    if (op->getNumRegions() ||
        llvm::any_of(op->getResultTypes(),
                     llvm::IsaPred<RankedTensorType, tt::TensorDescType>))
      return true;
  return false;
}

static int64_t getAlignment(const Usage &usage) {
  int64_t bytes = 128;
  for (const Access &access : usage.accesses)
    bytes = std::max(bytes, 8 * access.view.getLayout().getSwizzleBytes());
  return bytes;
}

static void freeEarly(const Usage &usage, int64_t root, Team team) {
  ImplicitLocOpBuilder b(usage.last->getLoc(), usage.last->getNextNode());
  if (usage.isAccessedBy<AsyncLoadOp>())
    ptx::run(b, "cp.async.wait_all;");
  auto wait = dyn_cast<DotWaitOp>(usage.last);
  if (usage.isAccessedBy<DotOp>() && (!wait || wait.getPending()))
    ptx::waitForDots(b, 0);
  ptx::sync(b, team);
  markRoot(b, MarkerKind::Free, root);
}

Memory::Memory(tt::FuncOp kernel, int64_t warps, bool isInCluster,
               int64_t counters)
    : usages(tlx::getUsages(kernel, isInCluster)) {
  int64_t words = counters;
  kernel.walk([&](AllocBarriersOp op) {
    barrierOffsets[op] = words * kBarrierBytes;
    words += op.getCountAttr().getInt();
  });
  // This comes first, since a marker is not the kernel's end.
  for (auto &[alloc, usage] : usages)
    if (!usage.last || isAtEnd(usage.last) ||
        usage.isAccessedBy<DescriptorStoreOp, BulkStoreOp>())
      lastingRoots.push_back(getRoot(alloc));
  Operation *start = &kernel.getBody().front().front();
  ImplicitLocOpBuilder b(kernel.getLoc(), start);
  if (words) {
    markAlloc(b, kBarrierRoot,
              ViewType::get(b.getContext(), b.getI64Type(), 1, 1, false), words,
              kBarrierBytes);
    lastingRoots.push_back(kBarrierRoot);
  }
  Team team{warps, 0};
  for (auto &[alloc, usage] : usages) {
    b.setInsertionPoint(usage.first ? usage.first : start);
    ViewType view = alloc.getView();
    markAlloc(b, getRoot(alloc), view, usage.bytes / view.getBytes(),
              getAlignment(usage));
    if (usage.isAccessedBy<DescriptorLoadOp, BulkLoadOp>() &&
        mayFollowOtherUse(usage.first)) {
      ptx::fenceEngines(b);
      ptx::sync(b, team);
    }
    if (!llvm::is_contained(lastingRoots, getRoot(alloc)))
      freeEarly(usage, getRoot(alloc), team);
  }
}

void Memory::freeTheRest(ImplicitLocOpBuilder &b) const {
  for (int64_t root : lastingRoots)
    markRoot(b, MarkerKind::Free, root);
}

static Value getRealAddress(ImplicitLocOpBuilder &b, Value address,
                            int64_t root) {
  Value start = markRoot(b, MarkerKind::Address, root);
  return arith::AddIOp::create(
      b, start,
      arith::SubIOp::create(b, address, integer(b, root << kRootShift)));
}

Value Memory::getBuffer(ImplicitLocOpBuilder &b, Value address) const {
  Value chosen;
  for (const Origin &origin : getOrigins(address)) {
    int64_t root = getRoot(origin.alloc);
    Value real = getRealAddress(b, address, root);
    if (chosen) {
      Value named = arith::ShRUIOp::create(b, address, integer(b, kRootShift));
      Value isHere = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, named,
                                           integer(b, root));
      real = arith::SelectOp::create(b, isHere, real, chosen);
    }
    chosen = real;
  }
  return chosen;
}

Value Memory::getBarrier(ImplicitLocOpBuilder &b, Value address) {
  return getRealAddress(b, address, kBarrierRoot);
}

Value Memory::takeCounter(ImplicitLocOpBuilder &b) {
  return getBarrier(b, integer(b, kBarrierBytes * countersTaken++));
}

Attribute Memory::getPlace(Value address, ViewType view) const {
  Place place{narrowTile(view), {}};
  TileLayout tile = place.view.getLayout();
  for (const Origin &origin : getOrigins(address)) {
    Place::Choice choice{getRoot(origin.alloc), origin.row % tile.rows,
                         origin.column % tile.columns};
    if (!llvm::is_contained(place.choices, choice))
      place.choices.push_back(choice);
  }
  return place.getAttribute();
}

} // namespace graft::tlx
