//===- Finish.cpp - Replaces the stand-ins by Triton's own ops ------------===//

#include "Gpu/Buffers.h"
#include "Gpu/Descriptors.h"
#include "Gpu/Dots.h"
#include "Gpu/Tasks.h"
#include "Passes.h"
#include "Resources.h"

#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Ops.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace graft::tlx {

#define GEN_PASS_DEF_TLXFINISHFORGPU
#include "Passes.h.inc"

/// Whether each thread's share is runs of at least four bytes of the buffer.
static bool suitsCpAsync(Value loaded, ViewType view) {
  auto block = cast<RankedTensorType>(loaded.getType());
  std::optional<ttg::Layout> layout = ttg::Layout::read(block.getEncoding());
  if (!layout || layout->kind != "blocked")
    return false;
  int64_t bytes = view.getLayout().elementBytes;
  int64_t along = view.getTransposed() ? 0 : block.getRank() - 1;
  return bytes >= 4 ||
         (layout->getIntegers("order").front() == along &&
          layout->getIntegers("sizePerThread")[along] * bytes >= 4);
}

namespace {
class Finisher {
public:
  explicit Finisher(tt::FuncOp kernel)
      : kernel(kernel), workerWarps(getWorkerWarps(kernel)),
        b(kernel.getLoc(), kernel) {}

  LogicalResult run() {
    for (const Marker &marker : Marker::findAll(kernel)) {
      b.setInsertionPoint(marker.op);
      b.setLoc(marker.op->getLoc());
      if (failed(replace(marker)))
        return failure();
      leftovers.insert(marker.op);
    }
    eraseLeftovers();
    return success();
  }

private:
  LogicalResult replace(const Marker &marker) {
    switch (marker.kind) {
    case MarkerKind::Alloc:
      return buffers.allocate(b, marker);
    case MarkerKind::Address:
      return replace(marker, buffers.getAddress(marker.getInteger("root")));
    case MarkerKind::Free:
      ttg::LocalDeallocOp::create(
          b, buffers.getMemDesc(marker.getInteger("root")));
      return success();
    case MarkerKind::Load:
      return load(marker);
    case MarkerKind::Store:
    case MarkerKind::AsyncLoad:
      return write(marker);
    case MarkerKind::CommitGroup:
      ttg::AsyncCommitGroupOp::create(b);
      return success();
    case MarkerKind::WaitGroup:
      ttg::AsyncWaitOp::create(b, getPending(marker));
      return success();
    case MarkerKind::Dot:
      return dot(marker);
    case MarkerKind::InRegisters:
    case MarkerKind::Pin:
      return replace(marker, marker.op->getOperand(0));
    case MarkerKind::DotWait:
      return replace(
          marker, createWait(b, marker.op->getOperand(0), getPending(marker)));
    case MarkerKind::ClusterBarrier:
      syncClusterWithWorkers(b, workerWarps);
      return success();
    case MarkerKind::Anywhere:
      leftovers.insert_range(marker.op->getUsers());
      return success();
    case MarkerKind::Tasks:
    case MarkerKind::DescriptorSlot:
      break;
    }
    return emitError(b.getLoc(), "this stand-in is not known");
  }

  static LogicalResult replace(const Marker &marker, Value value) {
    marker.op->getResult(0).replaceAllUsesWith(value);
    return success();
  }

  static int32_t getPending(const Marker &marker) {
    return static_cast<int32_t>(marker.getInteger("pending"));
  }

  /// The marker's operands from `first` on.
  FailureOr<SmallVector<Value>> getScalars(const Marker &marker,
                                           unsigned first) {
    SmallVector<Value> scalars;
    for (unsigned index = first; index < marker.op->getNumOperands(); ++index)
      if (!scalars.emplace_back(marker.getScalar(b, index)))
        return emitError(b.getLoc(), "a pass has hidden which buffer this is");
    return scalars;
  }

  /// Loads straight into each layout that the block is converted to.
  LogicalResult load(const Marker &marker) {
    FailureOr<SmallVector<Value>> address = getScalars(marker, 0);
    if (failed(address))
      return failure();
    DenseMap<Type, Value> loaded;
    auto replaceByLoad = [&](Value block) {
      Type type = block.getType();
      if (block.use_empty())
        return;
      Value &made = loaded[type];
      if (!made)
        made =
            buffers.withView(b, marker.getPlace("place"), address->front(),
                             type, [&](Value view) -> Value {
                               return ttg::LocalLoadOp::create(b, type, view);
                             });
      block.replaceAllUsesWith(made);
    };
    for (Operation *user : llvm::to_vector(marker.op->getUsers()))
      if (ttg::isConvertLayout(user)) {
        replaceByLoad(user->getResult(0));
        user->erase();
      }
    replaceByLoad(marker.op->getResult(0));
    return success();
  }

  LogicalResult write(const Marker &marker) {
    FailureOr<SmallVector<Value>> address = getScalars(marker, 1);
    if (failed(address))
      return failure();
    Place place = marker.getPlace("place");
    Value block = skipConversions(marker.op->getOperand(0));
    auto source = block.getDefiningOp<tt::LoadOp>();
    bool isAsync = marker.kind == MarkerKind::AsyncLoad;
    if (isAsync && !(source && suitsCpAsync(block, place.view))) {
      isAsync = false;
      emitRemark(b.getLoc()) << kNotAsynchronous << kMayBeMisaligned;
    }
    buffers.withView(b, place, address->front(), {}, [&](Value view) {
      if (isAsync)
        ttg::AsyncCopyGlobalToLocalOp::create(b, source.getPtr(), view,
                                              source.getMask());
      else
        ttg::LocalStoreOp::create(b, block, view);
      return Value();
    });
    return success();
  }

  LogicalResult dot(const Marker &marker) {
    FailureOr<SmallVector<Value>> scalars = getScalars(marker, 1);
    if (failed(scalars))
      return failure();
    ttng::WarpGroupDotOp standIn = getStandIn(marker);
    bool isInBuffer = marker.fields.contains("a");
    if (!standIn ||
        !(isInBuffer || isa<RankedTensorType>(standIn.getA().getType())))
      return emitError(b.getLoc(), "Triton does not use `wgmma` for this dot");
    Value useAcc = (*scalars)[0];
    Type type = standIn.getResult().getType();
    auto multiply = [&](Value left) {
      return buffers.withView(b, marker.getPlace("b"), (*scalars)[1], type,
                              [&](Value right) -> Value {
                                return ttng::WarpGroupDotOp::create(
                                    b, left, right, standIn.getC(),
                                    /*isAsync=*/true, useAcc,
                                    tt::InputPrecision::TF32, kNeverPromote);
                              });
    };
    Value sum = isInBuffer ? buffers.withView(b, marker.getPlace("a"),
                                              (*scalars)[2], type, multiply)
                           : multiply(standIn.getA());
    auto wanted = cast<RankedTensorType>(marker.op->getResult(0).getType());
    return replace(
        marker, ttg::convertLayout(b, b.getLoc(), sum, wanted.getEncoding()));
  }

  /// What only fed the stand-ins goes with them. The buffer of zeros would
  /// otherwise take up shared memory.
  void eraseLeftovers() {
    kernel.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      if (!leftovers.contains(op) || !op->use_empty())
        return;
      for (Value operand : op->getOperands())
        if (Operation *source = operand.getDefiningOp())
          if (isPure(source) ||
              isa<tt::LoadOp, ttg::ConvertLayoutOp, ttg::LocalAllocOp,
                  ttg::LocalLoadOp, ttng::WarpGroupDotOp>(source))
            leftovers.insert(source);
      if (isa<ttng::WarpGroupDotOp>(op) &&
          isa_and_present<ttng::FenceAsyncSharedOp>(op->getPrevNode()))
        leftovers.insert(op->getPrevNode());
      op->erase();
    });
  }

  tt::FuncOp kernel;
  int64_t workerWarps;
  ImplicitLocOpBuilder b;
  Buffers buffers;
  DenseSet<Operation *> leftovers;
};

struct FinishForGpuPass : impl::TlxFinishForGpuBase<FinishForGpuPass> {
  static LogicalResult finish(tt::FuncOp kernel) {
    if (failed(restoreTasks(kernel)))
      return failure();
    removeStandInWaits(kernel);
    if (failed(finishDescriptors(kernel)) || failed(Finisher(kernel).run()))
      return failure();
    protectPendingDots(kernel);
    specializeWarps(kernel);
    return success();
  }

  void runOnOperation() final {
    if (failed(finish(getKernel(getOperation()))))
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::tlx
