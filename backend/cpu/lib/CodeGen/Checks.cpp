//===- Checks.cpp - Calls of the checker, in checked mode -----------------===//

#include "CodeGen/Checks.h"

#include "Check/CheckOps.h"
#include "CodeGen/DenseBlocks.h"
#include "CodeGen/Gather.h"
#include "CodeGen/Runs.h"
#include "KernelABI.h"
#include "Plan/AccessPattern.h"

#include "mlir/IR/Matchers.h"

namespace graft::cpu {

/// The runtime joins shorter rows into runs faster than it is called for each.
constexpr int64_t kMinRunLanes = 8;

static Reg getNumber(Kernel &k, Operation *op, StringRef name) {
  auto number = op->getAttrOfType<IntegerAttr>(name);
  return k.b.getInt32(number ? number.getInt() : 0);
}

static void setSite(Kernel &k, Operation *op, int64_t elementBytes = 0) {
  auto set = [&](size_t field, Reg value) {
    k.b.CreateStore(value, k.runtime.getField(offsetof(Program, site) + field));
  };
  SmallVector<Reg, 3> position = k.position.emit(op);
  set(offsetof(Site, text), position[0]);
  set(offsetof(Site, depth), position[1]);
  set(offsetof(Site, trips), position[2]);
  set(offsetof(Site, number), getNumber(k, op, kSiteAttr));
  set(offsetof(Site, use), getNumber(k, op, kUseAttr));
  set(offsetof(Site, elementBytes), k.b.getInt32(elementBytes));
}

static Reg getFirstLaneNumber(const Frame &frame, const Point &point) {
  return frame.k.b.CreateMul(frame.getStepNumber(point),
                             frame.k.b.index(frame.width));
}

/// Reports the first of the lanes at `point` that has the greatest code.
static void checkLanes(Kernel &k, Operation *op, unsigned width,
                       const Point &point, function_ref<Reg()> getFirst) {
  auto &b = k.b;
  LaneEvaluator lanes(k, width);
  Reg codes = lanes.getVector(op->getOperand(0), point);
  codes = b.CreateSelect(lanes.getVector(op->getOperand(1), point), codes,
                         llvm::Constant::getNullValue(codes->getType()));
  Reg isClear = b.CreateIsNull(codes);
  auto report = [&] {
    Reg code = codes;
    Reg lane = b.index(0);
    Reg value = LaneEvaluator(lanes).get(op->getOperand(2), point);
    if (width > 1) {
      code = b.CreateIntMaxReduce(codes);
      Reg worst = getBits(b, b.CreateICmpEQ(codes, b.spread(code, width)));
      lane = b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz,
                                     b.CreateZExt(worst, b.getInt64Ty()),
                                     b.getTrue());
      value = b.CreateExtractElement(b.spread(value, width), lane);
    }
    code = b.CreateZExt(code, b.getInt64Ty());
    value = value->getType()->isPointerTy()
                ? b.CreatePtrToInt(value, b.getInt64Ty())
                : b.CreateSExt(value, b.getInt64Ty());
    auto fatal = op->getAttrOfType<IntegerAttr>(kFatalAttr);
    Reg isFatal =
        fatal ? b.CreateICmpSGE(code, b.index(fatal.getInt())) : b.getFalse();
    if (op->hasAttr(kHazardAttr))
      b.CreateStore(b.getInt8(1),
                    k.runtime.getField(offsetof(Program, hasHazard)));
    setSite(k, op);
    k.runtime.call("graft_report", {b.CreateAdd(getFirst(), lane), code, value,
                                    b.CreateZExt(isFatal, b.getInt32Ty())});
  };
  b.emitIf(
      width > 1 ? isAllOn(b, isClear) : isClear, [] {}, report,
      /*isLikely=*/true);
}

void emitCheck(Kernel &k, Operation *op) {
  auto &b = k.b;
  Value code = op->getOperand(0);
  if (!isBlock(code))
    return checkLanes(k, op, 1, {}, [&] { return b.index(0); });
  Reg isIdle = b.getFalse();
  int64_t width = k.machine.vectorBytes / 2;
  if (auto uniform = code.getDefiningOp<tt::SplatOp>()) {
    isIdle = b.CreateIsNull(k.values.scalars.at(uniform.getSrc()));
    width = 1;
  } else if (op->hasAttr(kAfterHazardAttr)) {
    isIdle = b.CreateIsNull(b.CreateLoad(
        b.getInt8Ty(), k.runtime.getField(offsetof(Program, hasHazard))));
    width = k.machine.vectorBytes / 4;
  }
  Frame frame(k, getShape(code), width);
  b.emitIf(b.CreateNot(isIdle), [&] {
    frame.forEachStep([&](const Point &point) {
      checkLanes(k, op, frame.width, point,
                 [&] { return getFirstLaneNumber(frame, point); });
    });
  });
}

void emitAccessCheck(Kernel &k, Operation *op) {
  auto &b = k.b;
  Value pointer = op->getOperand(0);
  Value origin = op->getOperand(1);
  Value mask = op->getOperand(2);
  k.values.unsettled.clear();
  DenseBlocks blocks(k);
  Reg null = llvm::ConstantPointerNull::get(b.getPtrTy());
  Reg values = isCheckedStore(op) ? blocks.passIn(op->getOperand(3)) : null;
  setSite(k, op, getElementBytes(getPointee(op)));
  if (!isBlock(pointer)) {
    auto get = [&](Value value) { return k.values.scalars.at(value); };
    b.emitIf(get(mask), [&] {
      k.runtime.call("graft_check_run", {get(origin), get(pointer), b.index(0),
                                         b.index(1), b.index(0), values});
    });
    return blocks.finish();
  }
  Frame frame(k, getShape(pointer), 1);
  AccessPattern access(k, op, View::of(pointer).dims,
                       {frame.dim, frame.dim, 1});
  auto checkRun = [&](const Point &start, Reg address, Reg stride, Reg count) {
    k.runtime.call("graft_check_run",
                   {LaneEvaluator(k).get(origin, start), address, stride, count,
                    getFirstLaneNumber(frame, start), values});
  };
  if (frame.getRowLength() >= kMinRunLanes && hasRuns(frame, access) &&
      !variesAlongRow(frame, View::of(origin)))
    forEachRun(frame, access, frame.getRowLength(), checkRun);
  else
    k.runtime.call("graft_check_lanes",
                   {blocks.passIn(origin), b.index(isBlock(origin)),
                    blocks.passIn(pointer),
                    matchPattern(mask, m_One()) ? null : blocks.passIn(mask),
                    b.index(llvm::product_of(frame.shape)), values});
  blocks.finish();
}

void emitEvent(Kernel &k, Operation *op) {
  k.runtime.call("graft_note",
                 {getNumber(k, op, kEventAttr), getNumber(k, op, kDepthAttr)});
}

} // namespace graft::cpu
