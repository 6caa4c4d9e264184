//===- Descriptors.cpp - Gives descriptors addresses that last ------------===//

#include "Gpu/Descriptors.h"

#include "Gpu/Buffers.h"
#include "Gpu/Ptx.h"
#include "Rings.h"
#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Ops.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace graft::tlx {

static constexpr int64_t kDescriptorBytes = 128;

int64_t countRings(tt::FuncOp kernel) {
  int64_t count = 0;
  kernel.walk([&](DescriptorSlotOp op) { count += !op.getSlot(); });
  return count;
}

void placeDescriptors(tt::FuncOp kernel, int64_t warps, Memory &memory) {
  kernel.walk([&](DescriptorSlotOp op) {
    auto make = op.getDescriptor().getDefiningOp<tt::MakeTensorDescOp>();
    if (!make)
      return;
    ImplicitLocOpBuilder b(make.getLoc(), make);
    // It does not matter where the count starts.
    if (!op.getSlot())
      op.getSlotMutable().assign(
          ptx::count(b, Team::of(make, warps), memory.takeCounter(b)));
    // To Triton the op is pure. It would hoist it out of an inner loop, away
    // from its slot, or let an equal one's descriptor stand for it.
    if (isVarying(make)) {
      OpOperand &extent = make.getShapeMutable()[0];
      extent.set(Marker::create(b, MarkerKind::Pin, extent.get()));
    }
  });
}

/// Triton writes a descriptor to `ttg.global_scratch_alloc`, and reinterprets
/// that. It can have moved or merged only a descriptor that never changes.
static LogicalResult moveToSlot(const Marker &marker,
                                DominanceInfo &dominance) {
  Operation *cast = marker.op->getOperand(0).getDefiningOp();
  Operation *made = cast->getOperand(0).getDefiningOp();
  Operation *place = made && made->getNumOperands() == 1
                         ? made->getOperand(0).getDefiningOp()
                         : nullptr;
  Value slot = marker.op->getOperand(1);
  int64_t count = marker.getInteger("count");
  marker.op->erase();
  if (cast->use_empty())
    cast->erase();
  if (isa_and_present<tt::AddPtrOp>(place))
    return success(); // An equal descriptor has its slots already.
  if (!isNamed(place, "ttg.global_scratch_alloc"))
    return failure();
  if (!dominance.properlyDominates(slot, place))
    return success();
  ImplicitLocOpBuilder b(place->getLoc(), place->getNextNode());
  auto integer = [&](int64_t value) {
    return createInteger(b, b.getI32Type(), value);
  };
  ttg::setProperty(
      place, "nbytes",
      b.getI32IntegerAttr(static_cast<int32_t>(count * kDescriptorBytes)));
  Value start = place->getResult(0);
  Value offset =
      arith::MulIOp::create(b, arith::RemUIOp::create(b, slot, integer(count)),
                            integer(kDescriptorBytes));
  auto chosen = tt::AddPtrOp::create(b, start.getType(), start, offset);
  start.replaceAllUsesExcept(chosen, chosen);
  return success();
}

static LogicalResult lowerCast(UnrealizedConversionCastOp cast) {
  Value descriptor = cast.getOperand(0);
  std::optional<ttg::Layout> layout =
      ttg::Layout::read(getBlockType(descriptor).getEncoding());
  SmallVector<int64_t> swizzle = layout
                                     ? layout->getIntegers("swizzlingByteWidth")
                                     : SmallVector<int64_t>();
  if (!layout || (swizzle.empty() ? 0 : swizzle.front()) !=
                     getBlockLayout(descriptor).getSwizzleBytes())
    return emitError(cast.getLoc())
           << "Triton lays this descriptor's block out for another of its "
              "uses; give this copy a descriptor of its own";
  ImplicitLocOpBuilder b(cast.getLoc(), cast);
  cast.getResult(0).replaceAllUsesWith(
      toInteger(b, castTo(b, descriptor, "!llvm.ptr"), b.getI64Type()));
  cast.erase();
  return success();
}

LogicalResult finishDescriptors(tt::FuncOp kernel) {
  DominanceInfo dominance(kernel);
  for (const Marker &marker :
       Marker::findAll(kernel, MarkerKind::DescriptorSlot))
    if (Location loc = marker.op->getLoc();
        failed(moveToSlot(marker, dominance)))
      return emitError(loc, "cannot find where Triton keeps this descriptor");
  return failure(kernel
                     .walk([](UnrealizedConversionCastOp cast) {
                       return WalkResult(lowerCast(cast));
                     })
                     .wasInterrupted());
}

} // namespace graft::tlx
