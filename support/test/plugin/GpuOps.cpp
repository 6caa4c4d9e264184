//===- GpuOps.cpp - Reads and builds ttg and ttng ops, for core's tests ---===//

#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Ops.h"
#include "graft/Plugin.h"
#include "graft/Support/Report.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace graft;
using namespace graft::ttg;
using namespace graft::ttng;
namespace json = llvm::json;

static json::Value describeBuffer(Value buffer) {
  MemDesc type = *MemDesc::read(buffer.getType());
  Layout layout = *Layout::read(type.encoding);
  return json::Object{
      {"shape", json::Array(type.shape)},
      {"bits", type.elementType.getIntOrFloatBitWidth()},
      {"layout", layout.kind},
      {"swizzle", json::Array(layout.getIntegers("swizzlingByteWidth"))},
      {"shared", type.isInSharedMemory()},
      {"mutable", type.isMutable},
      {"slots",
       MemDesc::read(getAllocation(buffer).getResult().getType())->shape[0]}};
}

/// Publishes what the views read, as a list for each kind of op.
static void describe(ModuleOp module) {
  json::Object found;
  auto add = [&](StringRef kind, json::Value value) {
    found.try_emplace(kind, json::Array())
        .first->second.getAsArray()
        ->push_back(std::move(value));
  };
  module.walk([&](MemDescIndexOp op) { add("index", describeBuffer(op)); });
  module.walk([&](MemDescSubsliceOp op) {
    add("subslice", json::Array(op.getOffsets()));
  });
  module.walk(
      [&](MemDescTransOp op) { add("trans", json::Array(op.getOrder())); });
  module.walk([&](AsyncCopyGlobalToLocalOp op) {
    add("copy", json::Array{describeBuffer(op.getBuffer()), !!op.getMask(),
                            !!op.getOther()});
  });
  module.walk([&](AsyncTMACopyGlobalToLocalOp op) {
    add("tma", json::Array{describeBuffer(op.getBuffer()),
                           describeBuffer(op.getBarrier()),
                           op.getCoordinates().size()});
  });
  module.walk([&](InitBarrierOp op) { add("init", op.getCount()); });
  module.walk([&](BarrierExpectOp op) { add("expect", op.getBytes()); });
  module.walk([&](WarpGroupDotOp op) { add("dot", op.isAsync()); });
  module.walk([&](WarpGroupDotWaitOp op) { add("dot_wait", op.getPending()); });
  module.walk([&](WarpSpecializeOp op) {
    add("tasks",
        json::Array{json::Array(op.getWarps()), op.getPartitions().size(),
                    op.getCaptures().size()});
  });
  publish("ops", std::move(found));
}

/// A new op, built from what the view reads of `old`. Null for other ops.
static Operation *buildAgain(Operation *old) {
  ImplicitLocOpBuilder b(old->getLoc(), old);
  return llvm::TypeSwitch<Operation *, Operation *>(old)
      .Case([&](LocalAllocOp op) {
        return LocalAllocOp::create(b, *MemDesc::read(op.getResult().getType()),
                                    op.getInitial());
      })
      .Case([&](LocalDeallocOp op) {
        return LocalDeallocOp::create(b, op.getBuffer());
      })
      .Case([&](LocalLoadOp op) {
        return LocalLoadOp::create(b, op.getResult().getType(), op.getBuffer(),
                                   op.getToken());
      })
      .Case([&](LocalStoreOp op) {
        return LocalStoreOp::create(b, op.getTensor(), op.getBuffer());
      })
      .Case([&](MemDescIndexOp op) -> Operation * {
        if (MemDesc::read(op.getSource().getType())->shape.size() == 1)
          return nullptr;
        return MemDescIndexOp::create(b, op.getSource(), op.getIndex());
      })
      .Case([&](MemDescTransOp op) {
        return MemDescTransOp::create(b, op.getSource());
      })
      .Case([&](AsyncCopyGlobalToLocalOp op) {
        return AsyncCopyGlobalToLocalOp::create(
            b, op.getPointers(), op.getBuffer(), op.getMask(), op.getOther());
      })
      .Case([&](AsyncCommitGroupOp op) {
        return AsyncCommitGroupOp::create(b, op.getTokens());
      })
      .Case([&](AsyncWaitOp op) {
        return AsyncWaitOp::create(b, op.getPending(), op.getTokens());
      })
      .Case([&](InitBarrierOp op) {
        return InitBarrierOp::create(b, op.getBarrier(), op.getCount());
      })
      .Case([&](InvalBarrierOp op) {
        return InvalBarrierOp::create(b, op.getBarrier());
      })
      .Case([&](BarrierExpectOp op) {
        return BarrierExpectOp::create(b, op.getBarrier(), op.getBytes(),
                                       op.getPredicate());
      })
      .Case([&](WaitBarrierOp op) {
        return WaitBarrierOp::create(b, op.getBarrier(), op.getPhase(),
                                     op.getPredicate());
      })
      .Case([&](AsyncTMACopyGlobalToLocalOp op) {
        return AsyncTMACopyGlobalToLocalOp::create(
            b, op.getDescriptor(), op.getCoordinates(), op.getBarrier(),
            op.getBuffer(), op.getPredicate());
      })
      .Case([&](AsyncTMACopyLocalToGlobalOp op) {
        return AsyncTMACopyLocalToGlobalOp::create(
            b, op.getDescriptor(), op.getCoordinates(), op.getBuffer());
      })
      .Case([&](TMAStoreWaitOp op) {
        return TMAStoreWaitOp::create(b, op.getPending(), op.isReadOnly());
      })
      .Case([&](FenceAsyncSharedOp op) {
        return FenceAsyncSharedOp::create(b, op.isForCluster());
      })
      .Case([&](WarpGroupDotOp op) {
        return WarpGroupDotOp::create(b, op.getA(), op.getB(), op.getC(),
                                      op.isAsync(), op.getUseC());
      })
      .Case([&](WarpGroupDotWaitOp op) {
        return WarpGroupDotWaitOp::create(b, op.getInputs(), op.getPending());
      })
      .Default([](Operation *) { return nullptr; });
}

static void rebuild(ModuleOp module) {
  int64_t count = 0;
  module.walk([&](Operation *old) {
    if (Operation *made = buildAgain(old)) {
      old->replaceAllUsesWith(made);
      old->erase();
      ++count;
    }
  });
  publish("rebuilt", count);
}

static Value integer(ImplicitLocOpBuilder &b, int64_t value) {
  return createInteger(b, b.getI32Type(), value);
}

/// Room for a 64x64 block of 16-bit floats.
static MemDesc tileFor(Value block) {
  return MemDesc::shared(getShape(block), getElementTypeOrSelf(block),
                         Layout::nvmmaShared(block.getContext(), 128, 16));
}

/// Turns `extf(load) + extf(load)` into the first times the second transposed.
static void multiply(arith::AddFOp sum) {
  ImplicitLocOpBuilder b(sum.getLoc(), sum);
  auto loadOf = [](Value wide) {
    return wide.getDefiningOp()->getOperand(0).getDefiningOp<triton::LoadOp>();
  };
  triton::LoadOp left = loadOf(sum.getLhs()), right = loadOf(sum.getRhs());
  MemDesc two = tileFor(left);
  two.shape.insert(two.shape.begin(), 2);
  Value ring = LocalAllocOp::create(b, two);
  Value first = MemDescIndexOp::create(b, ring, integer(b, 0));
  Value second = MemDescIndexOp::create(b, ring, integer(b, 1));
  Value copy = AsyncCopyGlobalToLocalOp::create(b, left.getPtr(), first);
  Value group = AsyncCommitGroupOp::create(b, copy);
  LocalStoreOp::create(b, right, second);
  AsyncWaitOp::create(b, 0, group);
  FenceAsyncSharedOp::create(b);

  auto type = cast<RankedTensorType>(sum.getType());
  Layout mma = Layout::hopperMma(b.getContext(), {4, 1}, {16, 64, 16});
  Value zeros = createConstant(b, type.cloneWithEncoding(mma.getAttribute()),
                               b.getF32FloatAttr(0));
  Value transposed = MemDescTransOp::create(b, second);
  Value product =
      WarpGroupDotOp::create(b, first, transposed, zeros, /*isAsync=*/true);
  product = WarpGroupDotWaitOp::create(b, product, 0).getOutputs()[0];
  LocalDeallocOp::create(b, ring);
  sum.replaceAllUsesWith(
      ConvertLayoutOp::create(b, product, type.getEncoding()).getResult());
}

/// Passes a 64x64 block through rows `firstRow` on of a buffer of 128.
static void passThroughSlice(triton::StoreOp store, int32_t firstRow,
                             bool isTransposed) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Value block = store.getValue();
  Value whole = LocalAllocOp::create(
      b,
      MemDesc::shared({128, 64}, getElementTypeOrSelf(block),
                      Layout::swizzledShared(b.getContext(), 1, 1, 1, {1, 0})));
  Value half = MemDescSubsliceOp::create(b, whole, {firstRow, 0}, {64, 64});
  if (!half)
    return;
  LocalStoreOp::create(b, block, half);
  if (isTransposed)
    half = MemDescTransOp::create(b, half);
  store.getValueMutable().set(LocalLoadOp::create(b, block.getType(), half));
}

static Value createBarrier(ImplicitLocOpBuilder &b) {
  Value all = LocalAllocOp::create(b, MemDesc::barriers(b.getContext(), 2));
  Value barrier = MemDescIndexOp::create(b, all, integer(b, 1));
  InitBarrierOp::create(b, barrier, 1);
  return barrier;
}

static void loadByTma(triton::DescriptorLoadOp load) {
  ImplicitLocOpBuilder b(load.getLoc(), load);
  Value tile = LocalAllocOp::create(b, tileFor(load));
  Value barrier = createBarrier(b);
  BarrierExpectOp::create(b, barrier, 64 * 64 * 2);
  AsyncTMACopyGlobalToLocalOp::create(b, load.getDesc(), load.getIndices(),
                                      barrier, tile);
  WaitBarrierOp::create(b, barrier, integer(b, 0));
  InvalBarrierOp::create(b, barrier);
  load.replaceAllUsesWith(
      LocalLoadOp::create(b, load.getType(), tile).getResult());
  load.erase();
}

static void storeByTma(triton::DescriptorStoreOp store) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Value tile = LocalAllocOp::create(b, tileFor(store.getSrc()), store.getSrc());
  FenceAsyncSharedOp::create(b);
  AsyncTMACopyLocalToGlobalOp::create(b, store.getDesc(), store.getIndices(),
                                      tile);
  TMAStoreWaitOp::create(b, 0);
  store.erase();
}

/// Makes the kernel wait, before it stores, for a second group of warps.
static void awaitWorkers(triton::StoreOp store) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Value barrier = createBarrier(b);
  auto tasks = WarpSpecializeOp::create(b, barrier, {4});
  b.setInsertionPointToStart(&tasks.getDefaultRegion().front());
  WaitBarrierOp::create(b, barrier, integer(b, 0));
  Block &worker = tasks.getPartitions()[0].front();
  b.setInsertionPointToStart(&worker);
  ArriveBarrierOp::create(b, worker.getArgument(0), 1);
}

/// Runs a function that has warps of its own on those, in place of its call.
static void runAsTask(triton::CallOp call) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<triton::FuncOp>(
      call, call.getCalleeAttr());
  auto warps = callee->getAttrOfType<IntegerAttr>("ttg.num-warps");
  if (!warps || !call->getParentOfType<triton::FuncOp>().isPublic())
    return;
  ImplicitLocOpBuilder b(call.getLoc(), call);
  auto tasks = WarpSpecializeOp::create(b, call.getOperands(),
                                        {int32_t(warps.getInt())});
  Block &worker = tasks.getPartitions()[0].front();
  b.setInsertionPointToStart(&worker);
  IRMapping mapping;
  mapping.map(callee.getArguments(), worker.getArguments());
  for (Operation &op : callee.front().without_terminator())
    b.clone(op, mapping);
  call.erase();
}

/// Takes the stored floats through a buffer of integers.
static void reinterpret(triton::StoreOp store) {
  ImplicitLocOpBuilder b(store.getLoc(), store);
  Value block = store.getValue();
  MemDesc floats = tileFor(block), integers = floats;
  integers.elementType = b.getI16Type();
  Value view = MemDescReinterpretOp::create(
      b, LocalAllocOp::create(b, floats, block), integers);
  Value bits = LocalLoadOp::create(
      b, withElement(block.getType(), b.getI16Type()), view);
  store.getValueMutable().set(
      triton::BitcastOp::create(b, block.getType(), bits));
}

namespace {
struct GpuOpsPass : PassWrapper<GpuOpsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GpuOpsPass)

  GpuOpsPass() = default;
  GpuOpsPass(const GpuOpsPass &other) : PassWrapper(other) {}
  StringRef getArgument() const final { return "gpu-ops"; }

  void runOnOperation() final {
    ModuleOp module = getOperation();
    if (action == "describe")
      describe(module);
    if (action == "rebuild")
      rebuild(module);
    if (action == "multiply")
      module.walk(multiply);
    if (action == "tma") {
      module.walk(loadByTma);
      module.walk(storeByTma);
    }
    if (action == "specialize")
      module.walk(awaitWorkers);
    if (action == "tasks")
      module.walk(runAsTask);
    if (action == "reinterpret")
      module.walk(reinterpret);
    if (action == "slice")
      module.walk([&](triton::StoreOp store) {
        Value before = store.getValue();
        passThroughSlice(store, row, transposed);
        if (store.getValue() == before)
          signalPassFailure();
      });
  }

  Option<std::string> action{*this, "action"};
  Option<int32_t> row{*this, "row"};
  Option<bool> transposed{*this, "transposed"};
};
} // namespace

GRAFT_PASS_PLUGIN(gpu_ops) { PassRegistration<GpuOpsPass>(); }
