//===- Origins.cpp - Which allocation an address lies in ------------------===//

#include "Origins.h"

#include "graft/Analysis/ValueFlow.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>
#include <set>

using namespace mlir;

namespace graft::tlx {

SmallVector<Origin, 1> getOrigins(Value address) {
  SmallVector<Origin, 1> found;
  SmallVector<std::pair<Value, Origin>> pending = {{address, {}}};
  std::set<std::tuple<void *, int64_t, int64_t, int64_t>> seen;
  while (!pending.empty()) {
    auto [value, path] = pending.pop_back_val();
    if (!seen.emplace(value.getAsOpaquePointer(), path.row, path.column,
                      path.alignment)
             .second)
      continue;
    auto step = [&, &path = path](int64_t bytes) {
      path.alignment = std::gcd(path.alignment, bytes & -bytes);
    };
    Operation *op = value.getDefiningOp();
    if (isa_and_present<AllocOp, AllocBarriersOp>(op)) {
      path.alloc = dyn_cast<AllocOp>(op);
      path.barriers = dyn_cast<AllocBarriersOp>(op);
      if (!llvm::is_contained(found, path))
        found.push_back(path);
    } else if (auto index = dyn_cast_if_present<IndexOp>(op)) {
      if (index.getCount() > 1)
        step(static_cast<int64_t>(index.getStride()) *
             getConstantIntValue(index.getIndex()).value_or(1));
      pending.emplace_back(index.getBase(), path);
    } else if (auto slice = dyn_cast_if_present<SliceOp>(op)) {
      // Each slice starts at a multiple of its size, so no bit is set twice.
      path.row |= slice.getRow();
      path.column |= slice.getColumn();
      step(slice.getByteOffset());
      pending.emplace_back(slice.getBase(), path);
    } else if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
      pending.emplace_back(select.getTrueValue(), path);
      pending.emplace_back(select.getFalseValue(), path);
    } else if (!isa_and_present<ub::PoisonOp>(op)) {
      SmallVector<Value> incoming = getIncomingInFunction(value);
      if (incoming.empty())
        return {};
      for (Value source : incoming)
        pending.emplace_back(source, path);
    }
  }
  return found;
}

/// The distance from the allocation's start, if that is a constant.
static std::optional<int64_t> getOffset(Value barrier) {
  if (barrier.getDefiningOp<AllocBarriersOp>())
    return 0;
  auto op = barrier.getDefiningOp<IndexOp>();
  if (!op)
    return std::nullopt;
  std::optional<int64_t> base = getOffset(op.getBase());
  std::optional<int64_t> index = getConstantIntValue(op.getIndex());
  if (!base || !index)
    return std::nullopt;
  return *base + *index * op.getStrideAttr().getInt();
}

static bool mayBeSame(Value barrier, Value other) {
  std::optional<int64_t> at = getOffset(barrier), otherAt = getOffset(other);
  if (at && otherAt && *at != *otherAt)
    return false;
  return llvm::any_of(getOrigins(barrier), [&](const Origin &one) {
    return llvm::is_contained(
        llvm::map_range(getOrigins(other),
                        [](Origin it) { return it.barriers; }),
        one.barriers);
  });
}

/// An asynchronous access lasts until a wait that does not name the buffer.
static void findLifetime(Block &body, AllocOp alloc, Usage &usage) {
  usage.first = usage.last = body.findAncestorOpInBlock(*alloc);
  auto extendTo = [&](Operation *op) {
    Operation *outer = body.findAncestorOpInBlock(*op);
    if (usage.last->isBeforeInBlock(outer))
      usage.last = outer;
  };
  auto extendToWaits = [&](auto copy) {
    body.walk([&](BarrierWaitOp wait) {
      if (mayBeSame(wait.getBarrier(), copy.getBarrier()))
        extendTo(wait);
    });
  };
  for (const Access &access : usage.accesses) {
    Operation *op = access.buffer->getOwner();
    extendTo(op);
    TypeSwitch<Operation *>(op).Case<DescriptorLoadOp, BulkLoadOp>(
        extendToWaits);
  }
  // The end of its life waits for all dots, so let the kernel do so first.
  if (usage.isAccessedBy<DotOp>())
    for (Operation *op = usage.last; op && !isa<AllocOp>(op);
         op = op->getNextNode())
      op->walk([&](DotWaitOp wait) { extendTo(wait); });
  if (usage.isAccessedBy<DescriptorStoreOp, BulkStoreOp>())
    extendTo(body.getTerminator()->getPrevNode());
}

Usages getUsages(tt::FuncOp kernel, bool isInCluster) {
  Usages usages;
  kernel.walk([&](AllocOp alloc) { usages[alloc].bytes = alloc.getBytes(); });
  kernel.walk([&](Operation *op) {
    for (const Access &access : getAccesses(op))
      for (const Origin &origin : getOrigins(access.buffer->get())) {
        Usage &usage = usages[origin.alloc];
        usage.accesses.push_back(access);
        // Triton reinterprets a buffer only as a whole number of tiles.
        usage.bytes = static_cast<int64_t>(
            llvm::alignTo(usage.bytes, access.view.getLayout().getBytes()));
      }
  });
  if (!isInCluster && kernel.getBody().hasOneBlock())
    for (auto &[alloc, usage] : usages)
      findLifetime(kernel.getBody().front(), alloc, usage);
  return usages;
}

} // namespace graft::tlx
