//===- LowerForCpu.cpp - Lowers tlx to calls of the CPU's runtime ---------===//

#include "../../runtime/Constants.h"
#include "Cpu/RuntimeCall.h"
#include "Cpu/Tickets.h"
#include "Passes.h"

#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graft::tlx {

#define GEN_PASS_DEF_TLXLOWERFORCPU
#include "Passes.h.inc"

/// The widest swizzle repeats after this many bytes.
static constexpr uint64_t kMaxAlignment = 1024;

static runtime::View describe(ViewType view) {
  return {view.getRows(), view.getColumns(), view.getLayout()};
}

static runtime::Box describe(Value descriptor, ViewType view,
                             bool isSigned = false, StringRef reduce = "") {
  using runtime::Number;
  using runtime::Reduction;
  ArrayRef<int64_t> shape = getBlockType(descriptor).getShape();
  Type element = view.getElementType();
  runtime::Box box{describe(view),
                   static_cast<int64_t>(shape.size()),
                   {},
                   element.isBF16()          ? Number::BFloat
                   : isa<FloatType>(element) ? Number::Float
                   : isSigned                ? Number::Signed
                                             : Number::Unsigned,
                   StringSwitch<Reduction>(reduce)
                       .Case("add", Reduction::Add)
                       .Case("min", Reduction::Min)
                       .Case("max", Reduction::Max)
                       .Case("and", Reduction::And)
                       .Case("or", Reduction::Or)
                       .Case("xor", Reduction::Xor)
                       .Default(Reduction::None)};
  llvm::copy(shape.take_front(runtime::kMaxRank), box.shape);
  return box;
}

namespace {
/// Each `lower` emits what stands for an op, and returns its result if it has
/// one.
class Lowering {
public:
  Lowering(MLIRContext *context, int64_t warps, ArrayRef<int64_t> cluster)
      : b(UnknownLoc::get(context), context), launch{{1, 1, 1}, warps, 0} {
    llvm::copy(cluster.take_front(3), launch.cluster);
  }

  LogicalResult run(tt::FuncOp kernel);

private:
  RuntimeCall call(StringRef function) { return {b, function}; }
  Value number(int64_t value) {
    return createInteger(b, b.getI32Type(), value);
  }
  Value number(IntegerAttr value) { return number(value.getInt()); }

  /// Makes what is emitted next depend on `pred`.
  void onlyIf(Value pred) {
    if (!matchPattern(pred, m_One()))
      b.setInsertionPointToStart(scf::IfOp::create(b, pred).thenBlock());
  }

  Value allocate(int64_t bytes) {
    uint64_t alignment = std::min(llvm::PowerOf2Ceil(bytes), kMaxAlignment);
    auto address =
        static_cast<int64_t>(llvm::alignTo(launch.sharedBytes, alignment));
    launch.sharedBytes = address + bytes;
    // The runtime refuses a kernel whose addresses would not fit.
    return number(std::min<int64_t>(address, INT32_MAX));
  }

  SmallVector<Value> withIndices(ValueRange operands, ValueRange indices) {
    SmallVector<Value> all(operands);
    llvm::append_range(all, indices);
    all.resize(operands.size() + runtime::kMaxRank, number(0));
    return all;
  }

  Value transposeIfViewIs(ViewType view, Value block) {
    return view.getTransposed() ? tt::TransOp::create(b, block, {1, 0}) : block;
  }

  Value read(StringRef function, Value buffer, ViewType view) {
    auto type = RankedTensorType::get(view.getShape(), view.getElementType());
    return transposeIfViewIs(
        view, call(function).with(describe(view)).emitFor(type, buffer));
  }

  template <typename Op>
  void write(StringRef function, Op op) {
    call(function)
        .with(describe(op.getView()))
        .emit({op.getBuffer(), transposeIfViewIs(op.getView(), op.getBlock())});
  }

  Value lower(AllocOp op) {
    Value address = allocate(op.getBytes());
    call("tlxAlloc")
        .with(
            runtime::Array{op.getCountAttr().getInt(), op.getView().getBytes()})
        .emit(address);
    return address;
  }

  Value lower(IndexOp op) {
    return call("tlxIndex")
        .with(runtime::Array{op.getCountAttr().getInt(),
                             op.getStrideAttr().getInt()})
        .emitFor(op.getType(), op->getOperands());
  }

  Value lower(SliceOp op) {
    return arith::AddIOp::create(b, op.getBase(), number(op.getByteOffset()));
  }

  Value lower(LoadOp op) {
    return read("tlxLoad", op.getBuffer(), op.getView());
  }
  void lower(StoreOp op) { write("tlxStore", op); }
  void lower(AsyncLoadOp op) { write("tlxAsyncLoad", op); }
  void lower(CommitGroupOp) { call("tlxCommitGroup").emit(); }
  void lower(WaitGroupOp op) {
    call("tlxWaitGroup").emit(number(op.getPendingAttr()));
  }

  Value getTicket(Value descriptor) {
    Value ticket = tickets.lookup(descriptor);
    return ticket ? ticket : number(runtime::kNoTicket);
  }

  void lower(DescriptorLoadOp op) {
    onlyIf(op.getPred());
    call("tlxDescriptorLoad")
        .with(describe(op.getDescriptor(), op.getView()))
        .emit(withIndices({op.getDescriptor(), getTicket(op.getDescriptor()),
                           op.getBuffer(), op.getBarrier(),
                           number(op.getMulticast()), op.getTargets()},
                          op.getIndices()));
  }

  void lower(DescriptorStoreOp op) {
    call("tlxDescriptorStore")
        .with(describe(op.getDescriptor(), op.getView(), op.getIsSigned(),
                       op.getReduce()))
        .writing()
        .emit(withIndices(
            {op.getDescriptor(), getTicket(op.getDescriptor()), op.getBuffer()},
            op.getIndices()));
  }

  void lower(DescriptorPrefetchOp op) {
    if (Value ticket = tickets.lookup(op.getDescriptor())) {
      onlyIf(op.getPred());
      call("tlxUseDescriptor").emit(ticket);
    }
  }

  void lower(BulkLoadOp op) {
    call("tlxBulkLoad").with(describe(op.getView())).emit(op->getOperands());
  }

  void lower(BulkStoreOp op) {
    call("tlxBulkStore")
        .with(describe(op.getView()))
        .writing()
        .emit(op->getOperands());
  }

  void lower(StoreWaitOp op) {
    call("tlxStoreWait")
        .emit({number(op.getPendingAttr()), number(op.getReadOnly())});
  }

  void lower(FenceOp op) {
    if (op.getScope() != "async_shared")
      call("tlxFence").emit();
  }

  Value lower(AllocBarriersOp op) {
    Value address = allocate(op.getCountAttr().getInt() * kBarrierBytes);
    call("tlxAllocBarriers")
        .emit(
            {address, number(op.getCountAttr()), number(op.getArrivalsAttr())});
    if (!op->getParentOfType<TasksOp>())
      call("tlxClusterBarrier").emit();
    return address;
  }

  void lower(BarrierWaitOp op) {
    onlyIf(op.getPred());
    call("tlxBarrierWait").emit({op.getBarrier(), op.getPhase()});
  }

  void lower(BarrierArriveOp op) {
    onlyIf(op.getPred());
    Value count = number(op.getCountAttr().getInt() *
                         (op.getPerWarp() ? getWarps(op, launch.warps) : 1));
    if (Value rank = op.getRank())
      call("tlxBarrierArriveRemote").emit({op.getBarrier(), count, rank});
    else
      call("tlxBarrierArrive").emit({op.getBarrier(), count});
  }

  void lower(BarrierExpectOp op) {
    onlyIf(op.getPred());
    call("tlxBarrierExpect").emit({op.getBarrier(), op.getBytes()});
  }

  void lower(NamedBarrierOp op) {
    call("tlxNamedBarrier")
        .emit({op.getId(), op.getThreads(), number(op.getWaits())});
  }

  void lower(ClusterBarrierOp) { call("tlxClusterBarrier").emit(); }

  /// The tensor cores ignore the low bits of an fp32.
  Value truncateIfFloat(Value block) {
    if (!getElementTypeOrSelf(block).isF32())
      return block;
    Type words = withElement(block.getType(), b.getI32Type());
    Value kept =
        arith::AndIOp::create(b, tt::BitcastOp::create(b, words, block),
                              createInteger(b, words, ~0x1fff));
    return tt::BitcastOp::create(b, block.getType(), kept);
  }

  Value lower(DotOp op) {
    Value lhs = op.getA();
    if (std::optional<ViewType> view = op.getAView())
      lhs = read("tlxLoadOperand", lhs, *view);
    Value rhs = read("tlxLoadOperand", op.getB(), op.getBView());
    call("tlxStartDot").emit();
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
    Value addend =
        b.createOrFold<arith::SelectOp>(op.getUseAcc(), op.getAcc(), zero);
    lhs = truncateIfFloat(lhs);
    rhs = truncateIfFloat(rhs);
    return tt::DotOp::create(b, op.getType(), lhs, rhs, addend);
  }

  Value lower(DotWaitOp op) {
    call("tlxDotWait").emit(number(op.getPendingAttr()));
    return op.getBlock();
  }

  /// Each worker is a copy of the program, so it has all the values from
  /// before.
  void lower(TasksOp op) {
    for (auto [index, task] : llvm::enumerate(op.getWorkers())) {
      b.setLoc(task.getLoc());
      Value isWorker =
          call("tlxForkTask")
              .with(runtime::Worker{static_cast<int64_t>(index),
                                    task.getWarpsAttr().getInt(),
                                    task.getReplicaAttr().getInt()})
              .emitFor(b.getI1Type());
      onlyIf(isWorker);
      moveOps(task.getBody().front(), &*b.getInsertionPoint());
      call("tlxEndTask").emit();
      b.setInsertionPoint(op);
    }
    if (TaskOp task = op.getDefaultTask())
      moveOps(task.getBody().front(), op);
    b.setLoc(op.getLoc());
    call("tlxEndTask").emit();
  }

  Value lower(ClusterRankOp) {
    Value rank = number(0);
    for (int axis : {2, 1, 0}) {
      Value size = number(launch.cluster[axis]);
      Value position =
          arith::RemUIOp::create(b, tt::GetProgramIdOp::create(b, axis), size);
      rank = arith::AddIOp::create(b, arith::MulIOp::create(b, rank, size),
                                   position);
    }
    return rank;
  }

  /// A task is one thread here, which stands for its first. Triton places the
  /// workers after the kernel's own warps, the largest first.
  Value lower(ThreadIdOp op) {
    auto task = op->getParentOfType<TaskOp>();
    if (!task || task.getIsDefault())
      return number(0);
    int64_t warpsBefore = launch.warps;
    for (TaskOp other : task->getParentOfType<TasksOp>().getWorkers())
      if (other.getWarps() > task.getWarps() ||
          (other.getWarps() == task.getWarps() && other->isBeforeInBlock(task)))
        warpsBefore += other.getWarpsAttr().getInt();
    return number(warpsBefore * kWarpThreads);
  }

  /// `issueTickets` has told the runtime.
  static void lower(DescriptorSlotOp) {}

  Value lower(ClockOp op) { return call("tlxClock").emitFor(op.getType()); }

  ImplicitLocOpBuilder b;
  runtime::Launch launch;
  Tickets tickets;
};
} // namespace

LogicalResult Lowering::run(tt::FuncOp kernel) {
  tickets = issueTickets(kernel);
  WalkResult walk = kernel.walk([&](Operation *op) -> WalkResult {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (isa<tt::ReturnOp>(op))
      call("tlxEnd").emit();
    if (!isTlxOp(op) || isa<TaskOp, YieldOp>(op))
      return success();
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<AllocOp, IndexOp, SliceOp, LoadOp, StoreOp, AsyncLoadOp,
              CommitGroupOp, WaitGroupOp, DescriptorLoadOp, DescriptorStoreOp,
              DescriptorPrefetchOp, BulkLoadOp, BulkStoreOp, StoreWaitOp,
              FenceOp, AllocBarriersOp, BarrierWaitOp, BarrierArriveOp,
              BarrierExpectOp, NamedBarrierOp, ClusterBarrierOp, DotOp,
              DotWaitOp, TasksOp, ClusterRankOp, ThreadIdOp, ClockOp,
              DescriptorSlotOp>([&](auto typed) {
          if constexpr (std::is_void_v<decltype(lower(typed))>)
            lower(typed);
          else
            op->getResult(0).replaceAllUsesWith(lower(typed));
          op->erase();
          return success();
        })
        .Default([](Operation *other) {
          return other->emitOpError("has no lowering for the CPU");
        });
  });
  b.setLoc(kernel.getLoc());
  b.setInsertionPointToStart(&kernel.getBody().front());
  call("tlxBegin").with(launch).first().emit();
  return failure(walk.wasInterrupted());
}

namespace {
struct LowerForCpuPass : impl::TlxLowerForCpuBase<LowerForCpuPass> {
  using Base::Base;

  void runOnOperation() final {
    tt::FuncOp kernel = getKernel(getOperation());
    if (!kernel)
      getOperation().emitError("there is no kernel");
    if (!kernel || failed(Lowering(&getContext(), warps, cluster).run(kernel)))
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::tlx
