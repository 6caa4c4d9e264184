//===- Tlx.cpp - Reads the ops of the tlx extension -----------------------===//
//
// They are known by name, since that extension need not be installed.
//
//===----------------------------------------------------------------------===//

#include "Intensity.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graft;

static void dissolve(Operation *op) {
  Block &body = op->getRegion(0).front();
  body.back().erase();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         body.getOperations());
  op->erase();
}

static void replaceReplicaId(Operation *op) {
  Operation *task = op;
  while (task && !isNamed(task, "tlx.task"))
    task = task->getParentOp();
  if (!task)
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  op->getResult(0).replaceAllUsesWith(
      createInteger(builder, builder.getI32Type(),
                    task->getAttrOfType<IntegerAttr>("replica").getInt()));
  op->erase();
}

static void replaceClusterRank(Operation *op, ArrayRef<int64_t> cluster) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value rank = createInteger(b, b.getI32Type(), 0);
  for (int axis : llvm::reverse(llvm::seq<int>(cluster.size()))) {
    Value size = createInteger(b, b.getI32Type(), cluster[axis]);
    Value id = triton::GetProgramIdOp::create(b, axis);
    Value place = arith::RemSIOp::create(b, id, size);
    rank =
        arith::AddIOp::create(b, arith::MulIOp::create(b, rank, size), place);
  }
  op->getResult(0).replaceAllUsesWith(rank);
  op->erase();
}

static void putUnder(Operation *op, Value condition) {
  OpBuilder builder(op);
  auto branch = scf::IfOp::create(builder, op->getLoc(), condition);
  op->moveBefore(branch.thenYield());
}

void intensity::spellOutTlx(triton::FuncOp kernel, ArrayRef<int64_t> cluster) {
  kernel.walk([&](Operation *op) {
    if (isNamed(op, "tlx.replica_id"))
      replaceReplicaId(op);
    else if (isNamed(op, "tlx.cluster_rank"))
      replaceClusterRank(op, cluster);
    else if (isNamed(op, "tlx.descriptor_load"))
      putUnder(op, op->getOperand(3));
  });
}

void intensity::dissolveTlxTasks(triton::FuncOp kernel) {
  kernel.walk([](Operation *op) {
    if (isNamed(op, "tlx.task") || isNamed(op, "tlx.tasks"))
      dissolve(op);
  });
}

intensity::TlxView intensity::readTlxView(Operation *op, StringRef attribute) {
  Type type = op->getAttrOfType<TypeAttr>(attribute).getValue();
  TlxView view;
  type.walkImmediateSubElements([](Attribute) {},
                                [&](Type each) { view.elementType = each; });
  // The shape is the first list, as in `!tlx.view<f16, [8, 64] of [64, 64]>`.
  std::string text;
  llvm::raw_string_ostream(text) << type;
  StringRef shape = StringRef(text).split('[').second.split(']').first;
  for (StringRef size : llvm::split(shape, ','))
    if (int64_t extent = 0; llvm::to_integer(size.trim(), extent))
      view.elements *= extent;
  return view;
}
