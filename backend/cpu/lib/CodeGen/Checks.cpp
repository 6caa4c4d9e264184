//===- Checks.cpp - Calls of the checker, in checked mode -----------------===//

#include "CodeGen/Checks.h"

#include "CodeGen/Gather.h"
#include "CodeGen/LaneEvaluator.h"
#include "KernelABI.h"
#include "Prepare/PreparedIR.h"

namespace graft::cpu {

int32_t findOrigin(Value pointer) {
  SmallVector<BlockArgument> origins = getPointerOrigins(pointer);
  int32_t origin = kOriginUnknown;
  if (llvm::is_contained(origins, BlockArgument()))
    origin = kOriginComputed;
  else if (origins.size() == 1)
    origin = static_cast<int32_t>(origins.front().getArgNumber());
  return origin;
}

static Reg getOrigin(Kernel &k, Operation *op) {
  return k.b.getInt32(findOrigin(op->getOperand(0)));
}

void emitWrapChecks(Kernel &k, Operation *op) {
  auto &b = k.b;
  if (!k.options.check)
    return;
  IndexAnalysis analysis;
  for (const NoWrap &condition :
       analysis.getIndex(op->getOperand(0)).conditions) {
    for (const IndexExpr::Term &term : condition.expr.getTerms()) {
      // A constant factor is the block's size more often than a stride.
      if (condition.width != 32 || term.factors.size() < 2)
        continue;
      tt::GetProgramIdOp pid;
      Reg stride = b.index(term.coefficient);
      for (const Atom &atom : term.factors) {
        Value value = atom.view.value;
        if (atom.kind != Atom::Kind::Symbol ||
            !k.values.scalars.contains(value))
          stride = nullptr;
        else if (!pid && value.getDefiningOp<tt::GetProgramIdOp>())
          pid = value.getDefiningOp<tt::GetProgramIdOp>();
        else if (stride && isa<IntegerType>(value.getType()))
          stride = b.CreateMul(
              stride, b.CreateSExt(k.values.scalars.at(value), b.getInt64Ty()));
      }
      if (pid && stride)
        k.runtime.call("graft_check_wrap",
                       {k.runtime.describe(op), getOrigin(k, op),
                        b.getInt32(pid.getAxisAsInt()), stride,
                        b.getInt32(getElementBytes(getPointee(op)))});
    }
  }
}

void emitAtomicCheck(Kernel &k, Operation *op, Reg pointer) {
  if (k.options.check)
    k.runtime.call("graft_check_atomic",
                   {k.runtime.describe(op), getOrigin(k, op), pointer,
                    k.b.getInt32(getElementBytes(getPointee(op)))});
}

void emitLoadCheck(Kernel &k, Operation *op, Reg first, Reg stride,
                   unsigned count) {
  if (cast<tt::LoadOp>(op).getIsVolatile())
    emitAtomicCheck(k, op, first);
  else if (k.options.check)
    k.runtime.call("graft_check_load",
                   {k.runtime.describe(op), getOrigin(k, op), first, stride,
                    k.b.index(count),
                    k.b.getInt32(getElementBytes(getPointee(op)))});
}

void emitCheckedStore(Kernel &k, Operation *op, Reg first, Reg stride,
                      unsigned count, Reg value) {
  auto &b = k.b;
  b.CreateAlignedStore(value, b.getSpareSpace(), llvm::Align(1));
  k.runtime.call("graft_checked_store",
                 {k.runtime.describe(op), getOrigin(k, op), first, stride,
                  b.index(count), b.getInt32(getElementBytes(getPointee(op))),
                  b.getSpareSpace()});
}

void emitOriginCheck(Kernel &k, Operation *op) {
  constexpr int64_t kMaxLanes = 16;
  auto &b = k.b;
  Value pointers = op->getOperand(0);
  int64_t bytes = getElementBytes(tt::getPointeeType(pointers.getType()));
  Reg access = b.CreateGlobalString(op->getAttrOfType<StringAttr>(kAccessAttr));
  auto check = [&](Reg origin, Reg first, int64_t count) {
    k.runtime.call("graft_check_origin",
                   {k.runtime.describe(op), access, origin, first,
                    b.index(count), b.getInt32(bytes)});
  };
  auto checkLanes = [&](unsigned width, const Point &point) {
    LaneEvaluator lanes(k, width);
    Reg addresses = lanes.getVector(pointers, point);
    Reg origins = lanes.getVector(op->getOperand(1), point);
    Reg on = op->getNumOperands() > 2
                 ? lanes.getVector(op->getOperand(2), point)
                 : b.spread(b.getTrue(), width);
    if (width == 1)
      return b.emitIf(on, [&] { check(origins, addresses, 1); });
    Reg origin = b.slice(origins, 0, 1);
    Reg areAlike =
        b.CreateAnd(on, b.CreateICmpEQ(origins, b.spread(origin, width)));
    auto checkOne = [&](Reg lane) {
      auto take = [&](Reg vector) {
        return b.CreateExtractElement(vector, lane);
      };
      b.emitIf(take(on), [&] { check(take(origins), take(addresses), 1); });
    };
    b.emitIf(
        b.CreateAnd(isAllOn(b, areAlike),
                    Pointers(b, addresses, bytes, width).areConsecutive()),
        [&] { check(origin, b.slice(addresses, 0, 1), width); },
        [&] { b.emitLoop(width, 1, checkOne); });
  };
  if (!isBlock(pointers))
    return checkLanes(1, {});
  Frame frame(k, getShape(pointers), kMaxLanes);
  frame.forEachStep(
      [&](const Point &point) { checkLanes(frame.width, point); });
}

} // namespace graft::cpu
