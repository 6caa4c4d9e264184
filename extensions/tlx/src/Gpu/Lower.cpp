//===- Lower.cpp - Lowers to PTX and to stand-ins -------------------------===//

#include "Gpu/Descriptors.h"
#include "Gpu/Elements.h"
#include "Gpu/Hazards.h"
#include "Gpu/Memory.h"
#include "Gpu/Ptx.h"
#include "Gpu/Runs.h"
#include "Gpu/Strips.h"
#include "Gpu/Tasks.h"
#include "Passes.h"

#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace graft::tlx {

#define GEN_PASS_DEF_TLXLOWERFORGPU
#include "Passes.h.inc"

/// A loop with tlx ops is pipelined by its author. Triton would move its loads
/// across barriers.
static void keepSchedules(tt::FuncOp kernel) {
  kernel.walk([&](scf::ForOp loop) {
    if (holdsTlxOp(loop)) {
      loop->setAttr("tt.num_stages", Builder(loop).getI32IntegerAttr(1));
      // Flattening would forget that.
      loop->removeAttr("tt.flatten");
    }
    if (loop->removeAttr("tt.warp_specialize"))
      emitRemark(loop.getLoc(), "tlx decides which warps run this loop, so "
                                "warp_specialize has no effect");
  });
}

/// Why `cp.async` cannot make this copy, or nothing. It moves at least four
/// bytes at a time, and fills with zeros.
static StringRef findObstacle(AsyncLoadOp copy) {
  auto load = copy.getBlock().getDefiningOp<tt::LoadOp>();
  if (!load || load.getIsVolatile())
    return "it is volatile";
  auto fill = load.getOther() ? getUniformConstant(load.getOther()) : nullptr;
  if (load.getOther() &&
      !(fill && (matchPattern(fill, m_Zero()) ||
                 matchPattern(load.getOther(), m_PosZeroFloat()))))
    return "`other` is not zero";
  ViewType view = copy.getView();
  if (view.cutsSwizzle())
    return "its slice is smaller than the swizzle's pattern";
  if (view.getLayout().elementBytes >= 4)
    return {};
  int rank = static_cast<int>(view.getShape().size());
  if (rank > 2)
    return "its elements are small and it has more than two axes";
  int along = view.getTransposed() ? 0 : rank - 1;
  int64_t length = 4 / view.getLayout().elementBytes;
  if (!pointsToRuns(load.getPtr(), along, length))
    return kMayBeMisaligned;
  if (load.getMask() && !keepsRunsWhole(load.getMask(), along, length))
    return "its mask may change within four bytes";
  return {};
}

namespace {
class Lowering {
public:
  Lowering(tt::FuncOp kernel, int64_t warps, bool isInCluster)
      : kernel(kernel), warps(warps), isInCluster(isInCluster),
        memory(kernel, warps, isInCluster, countRings(kernel)),
        b(kernel.getLoc(), kernel) {}

  void run() {
    kernel.walk(
        [&](AsyncLoadOp copy) { obstacles[copy] = findObstacle(copy); });
    placeDescriptors(kernel, warps, memory);
    keepSchedules(kernel);
    orderAccesses(kernel, memory.getUsages(), warps);
    kernel.walk([&](tt::ReturnOp end) {
      moveTo(end);
      if (isInCluster)
        Marker::create(b, MarkerKind::ClusterBarrier);
      memory.freeTheRest(b);
    });
    // Addresses go last, since the other ops ask where theirs come from.
    lowerAll(/*addresses=*/false);
    lowerAll(/*addresses=*/true);
    outlineTasks(kernel, warps);
  }

private:
  void moveTo(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }

  Value integer(int64_t value) {
    return createInteger(b, b.getI32Type(), value);
  }

  NamedAttribute field(StringRef name, int64_t value) {
    return {name, b.getI64IntegerAttr(value)};
  }

  void lowerAll(bool addresses) {
    SmallVector<Operation *> ops;
    kernel.walk([&](Operation *op) {
      if (isTlxOp(op) && !isa<TasksOp, TaskOp, YieldOp>(op) &&
          addresses == isa<AllocOp, AllocBarriersOp, IndexOp, SliceOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      moveTo(op);
      team = Team::of(op, warps);
      if (Value result = lower(op))
        op->getResult(0).replaceAllUsesWith(result);
    }
    for (Operation *op : ops)
      op->erase();
  }

  Value lower(Operation *op) {
    return TypeSwitch<Operation *, Value>(op)
        .Case<AllocOp, AllocBarriersOp, IndexOp, SliceOp, LoadOp, DotOp,
              DotWaitOp, ClusterRankOp, ThreadIdOp, ClockOp>(
            [&](auto typed) { return lower(typed); })
        .Case<StoreOp, AsyncLoadOp, CommitGroupOp, WaitGroupOp,
              DescriptorLoadOp, DescriptorStoreOp, DescriptorPrefetchOp,
              DescriptorSlotOp, BulkLoadOp, BulkStoreOp, StoreWaitOp, FenceOp,
              BarrierWaitOp, BarrierArriveOp, BarrierExpectOp, NamedBarrierOp,
              ClusterBarrierOp>([&](auto typed) {
          lower(typed);
          return Value();
        });
  }

  // Addresses

  Value lower(AllocOp op) { return integer(memory.getStart(op)); }

  Value lower(IndexOp op) {
    Value stride = integer(op.getStrideAttr().getInt());
    return arith::AddIOp::create(
        b, op.getBase(), arith::MulIOp::create(b, op.getIndex(), stride));
  }

  Value lower(SliceOp op) {
    return arith::AddIOp::create(b, op.getBase(), integer(op.getByteOffset()));
  }

  Value getBarrier(Value address) { return Memory::getBarrier(b, address); }
  Value getBuffer(Value address) { return memory.getBuffer(b, address); }

  NamedAttribute getPlace(StringRef name, Value address, ViewType view) {
    return {name, memory.getPlace(address, view)};
  }

  // Blocks. Triton's buffers here are matrices or vectors.

  static RankedTensorType flatten(Type block) {
    auto type = cast<RankedTensorType>(block);
    int64_t columns = type.getShape().back();
    return type.getRank() <= 2
               ? type
               : type.clone({type.getNumElements() / columns, columns});
  }

  Value reshape(Value block, Type type) {
    if (!block || block.getType() == type)
      return block;
    return tt::ReshapeOp::create(b, type, block);
  }

  Value flatten(Value block) {
    return block ? reshape(block, flatten(block.getType())) : block;
  }

  Value lower(LoadOp op) {
    if (op.getView().cutsSwizzle())
      return loadElements(b, getBuffer(op.getBuffer()), op.getView());
    Value block = Marker::create(
        b, MarkerKind::Load, op.getBuffer(), flatten(op.getType()),
        getPlace("place", op.getBuffer(), op.getView()));
    return reshape(block, op.getType());
  }

  void write(MarkerKind kind, Value block, Value buffer, ViewType view) {
    if (view.cutsSwizzle())
      return storeElements(b, getBuffer(buffer), view, block);
    Marker::create(b, kind, {block, buffer}, block.getType(),
                   getPlace("place", buffer, view));
  }

  void lower(StoreOp op) {
    write(MarkerKind::Store, flatten(op.getBlock()), op.getBuffer(),
          op.getView());
  }

  void lower(AsyncLoadOp op) {
    if (StringRef why = obstacles[op]; !why.empty()) {
      emitRemark(op.getLoc()) << kNotAsynchronous << why;
      return write(MarkerKind::Store, flatten(op.getBlock()), op.getBuffer(),
                   op.getView());
    }
    auto load = op.getBlock().getDefiningOp<tt::LoadOp>();
    b.setInsertionPoint(load);
    for (OpOperand &operand : load->getOpOperands())
      operand.set(flatten(operand.get()));
    load.getResult().setType(flatten(load.getType()));
    b.setInsertionPoint(op);
    write(MarkerKind::AsyncLoad, load, op.getBuffer(), op.getView());
  }

  void lower(CommitGroupOp) { Marker::create(b, MarkerKind::CommitGroup); }

  void lower(WaitGroupOp op) {
    Marker::create(b, MarkerKind::WaitGroup, {}, {},
                   field("pending", op.getPendingAttr().getInt()));
  }

  Value createZeros(RankedTensorType type) {
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  }

  /// A dot of zeros makes Triton choose the layouts. It may move freely.
  Value lower(DotOp op) {
    SmallVector<NamedAttribute> places = {
        getPlace("b", op.getB(), op.getBView())};
    SmallVector<Value> operands = {nullptr, op.getUseAcc(), op.getB()};
    Value a;
    if (std::optional<ViewType> view = op.getAView()) {
      a = createZeros(view->getBlockType());
      places.push_back(getPlace("a", op.getA(), *view));
      operands.push_back(op.getA());
    } else {
      a = Marker::create(b, MarkerKind::InRegisters, op.getA(),
                         op.getA().getType());
    }
    operands[0] = tt::DotOp::create(
        b, op.getType(), a, createZeros(op.getBView().getBlockType()),
        op.getAcc(), tt::InputPrecision::TF32, kNeverPromote);
    return Marker::create(b, MarkerKind::Dot, operands, op.getType(), places);
  }

  Value lower(DotWaitOp op) {
    return Marker::create(b, MarkerKind::DotWait, op.getBlock(), op.getType(),
                          field("pending", op.getPendingAttr().getInt()));
  }

  // Bulk copies

  void lower(DescriptorLoadOp op) {
    Value buffer = getBuffer(op.getBuffer());
    ptx::lower(b, op, team, buffer, getBarrier(op.getBarrier()));
  }

  void lower(BulkLoadOp op) {
    Value buffer = getBuffer(op.getBuffer());
    ptx::lower(b, op, team, buffer, getBarrier(op.getBarrier()));
  }

  void lower(DescriptorStoreOp op) {
    ptx::lower(b, op, team, getBuffer(op.getBuffer()));
  }

  void lower(BulkStoreOp op) {
    ptx::lower(b, op, team, getBuffer(op.getBuffer()));
  }

  void lower(DescriptorPrefetchOp op) { ptx::lower(b, op, team); }

  void lower(DescriptorSlotOp op) {
    auto cast = UnrealizedConversionCastOp::create(b, b.getI64Type(),
                                                   op.getDescriptor());
    Marker::create(b, MarkerKind::DescriptorSlot,
                   {cast.getResult(0), op.getSlot()}, {},
                   field("count", op.getCountAttr().getInt()));
  }

  void lower(StoreWaitOp op) {
    ptx::run(b, llvm::formatv("cp.async.bulk.wait_group{0} {1};",
                              op.getReadOnly() ? ".read" : "", op.getPending())
                    .str());
  }

  // Barriers

  /// A fence is the task's, so it covers all its warps.
  void lower(FenceOp op) {
    if (op.getScope() == "async_shared")
      return ptx::fenceEngines(b);
    ptx::run(b, llvm::formatv("fence.proxy.async;\nfence.acq_rel.{0};",
                              op.getScope())
                    .str());
    ptx::sync(b, team);
  }

  /// One meeting serves a run of these.
  Value lower(AllocBarriersOp op) {
    Value first = integer(memory.getStart(op));
    if (op->getParentOp() != kernel)
      ptx::sync(b, team);
    ptx::lower(b, op, team, getBarrier(first));
    Operation *next = op->getNextNode();
    while (next && (isPure(next) || isa<AllocOp>(next) || isAllocMarker(next)))
      next = next->getNextNode();
    if (isa_and_present<AllocBarriersOp>(next))
      return first;
    ptx::run(b, "fence.mbarrier_init.release.cluster;");
    syncPrograms(op);
    return first;
  }

  static bool isAllocMarker(Operation *op) {
    std::optional<Marker> marker = Marker::read(op);
    return marker && marker->kind == MarkerKind::Alloc;
  }

  void syncPrograms(Operation *op) {
    if (isInCluster && !op->getParentOfType<TaskOp>())
      Marker::create(b, MarkerKind::ClusterBarrier);
    else
      ptx::sync(b, team);
  }

  void lower(ClusterBarrierOp op) { syncPrograms(op); }

  void lower(BarrierWaitOp op) {
    ptx::lower(b, op, getBarrier(op.getBarrier()));
  }

  void lower(BarrierArriveOp op) {
    ptx::lower(b, op, team, getBarrier(op.getBarrier()));
  }

  void lower(BarrierExpectOp op) {
    ptx::lower(b, op, team, getBarrier(op.getBarrier()));
  }

  void lower(NamedBarrierOp op) { ptx::lower(b, op); }

  Value lower(ClusterRankOp op) {
    return ptx::readRegister(b, "cluster_ctarank", op.getType(), true);
  }

  Value lower(ThreadIdOp op) {
    return ptx::readRegister(b, "tid.x", op.getType(), true);
  }

  Value lower(ClockOp op) {
    return ptx::readRegister(b, "clock64", op.getType(), false);
  }

  tt::FuncOp kernel;
  int64_t warps;
  bool isInCluster;
  Memory memory;
  ImplicitLocOpBuilder b;
  Team team{};
  DenseMap<Operation *, StringRef> obstacles;
};

struct LowerForGpuPass : impl::TlxLowerForGpuBase<LowerForGpuPass> {
  using Base::Base;

  void runOnOperation() final {
    tt::FuncOp kernel = getKernel(getOperation());
    if (byStrips)
      cutIntoStrips(kernel, warps);
    Lowering(kernel, warps, ShapedType::getNumElements(cluster) > 1).run();
  }
};
} // namespace

} // namespace graft::tlx
