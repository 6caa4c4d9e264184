//===- Finish.cpp - Replaces the stand-ins by Triton's own ops ------------===//

#include "Gpu/Buffers.h"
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
static bool suitsCpAsync(RankedTensorType block, ViewType view) {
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
    SmallVector<Marker> markers;
    kernel.walk([&](Operation *op) {
      if (std::optional<Marker> marker = Marker::read(op))
        markers.push_back(*marker);
    });
    for (const Marker &marker : markers) {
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
      return replace(marker, marker.op->getOperand(0));
    case MarkerKind::DotWait:
      return replace(
          marker, ttng::WarpGroupDotWaitOp::create(b, marker.op->getOperands(),
                                                   getPending(marker))
                      .getOutputs()[0]);
    case MarkerKind::ClusterBarrier:
      syncClusterWithWorkers(b, workerWarps);
      return success();
    case MarkerKind::Tasks:
      break;
    }
    return emitError(b.getLoc(), "this stand-in is not known");
  }

  static LogicalResult replace(const Marker &marker, Value value) {
    if (value)
      marker.op->getResult(0).replaceAllUsesWith(value);
    return success(value != nullptr);
  }

  static int32_t getPending(const Marker &marker) {
    return static_cast<int32_t>(marker.getInteger("pending"));
  }

  Value getScalar(const Marker &marker, unsigned operand) {
    Value scalar = marker.getScalar(b, operand);
    if (!scalar)
      emitError(b.getLoc(), "a pass has hidden which buffer this takes");
    return scalar;
  }

  Value getView(const Marker &marker, StringRef name, unsigned operand) {
    Value address = getScalar(marker, operand);
    return address ? buffers.getView(b, Place::read(marker.fields.get(name)),
                                     address)
                   : address;
  }

  /// Loads straight into each layout that the block is converted to.
  LogicalResult load(const Marker &marker) {
    Value view = getView(marker, "place", 0);
    if (!view)
      return failure();
    DenseMap<Type, Value> loaded;
    auto replaceByLoad = [&](Value block) {
      if (block.use_empty())
        return;
      Value &made = loaded[block.getType()];
      if (!made)
        made = ttg::LocalLoadOp::create(b, block.getType(), view);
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
    Value view = getView(marker, "place", 1);
    if (!view)
      return failure();
    Value block = skipConversions(marker.op->getOperand(0));
    if (marker.kind == MarkerKind::AsyncLoad) {
      auto source = block.getDefiningOp<tt::LoadOp>();
      if (source &&
          suitsCpAsync(cast<RankedTensorType>(block.getType()),
                       Place::read(marker.fields.get("place")).view)) {
        ttg::AsyncCopyGlobalToLocalOp::create(b, source.getPtr(), view,
                                              source.getMask());
        return success();
      }
      emitRemark(b.getLoc())
          << "this load is not asynchronous, since Triton cannot tell that it "
             "copies aligned runs of four bytes";
    }
    ttg::LocalStoreOp::create(b, block, view);
    return success();
  }

  LogicalResult dot(const Marker &marker) {
    bool isInBuffer = marker.fields.contains("a");
    Value useAcc = getScalar(marker, 1), right = getView(marker, "b", 2);
    Value left = isInBuffer ? getView(marker, "a", 3) : Value();
    if (!useAcc || !right || (isInBuffer && !left))
      return failure();
    return replace(marker, createDot(b, marker, left, right, useAcc));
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
    WalkResult casts = kernel.walk([](UnrealizedConversionCastOp cast) {
      return WalkResult(lowerDescriptorCast(cast));
    });
    if (casts.wasInterrupted() || failed(Finisher(kernel).run()))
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
