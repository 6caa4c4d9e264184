//===- Dialect.cpp - The tlx dialect, and questions about its ops ---------===//

#include "Tlx.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "TlxDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "TlxTypes.cpp.inc"

#define GET_OP_CLASSES
#include "TlxOps.cpp.inc"

using namespace mlir;

namespace graft::tlx {

void TlxDialect::initialize() {
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is in MLIR.
  addTypes<ViewType>();
  addOperations<
#define GET_OP_LIST
#include "TlxOps.cpp.inc"
      >();
}

static TileLayout layOut(ArrayRef<int64_t> shape, Type element) {
  return {ShapedType::getNumElements(shape.drop_back()), shape.back(),
          element.getIntOrFloatBitWidth() / 8};
}

TileLayout ViewType::getLayout() const {
  return layOut(getTile(), getElementType());
}

TileLayout getBlockLayout(Value descriptor) {
  RankedTensorType block = getBlockType(descriptor);
  return layOut(block.getShape(), block.getElementType());
}

int64_t ViewType::getRows() const {
  return layOut(getShape(), getElementType()).rows;
}

int64_t ViewType::getBytes() const {
  return layOut(getShape(), getElementType()).getBytes();
}

bool ViewType::cutsSwizzle() const {
  TileLayout layout = getLayout();
  return layout.getSwizzleBytes() &&
         (getRows() < 8 || getColumns() < layout.getStripColumns());
}

RankedTensorType ViewType::getBlockType() const {
  SmallVector<int64_t> shape(getShape());
  if (getTransposed())
    std::reverse(shape.begin(), shape.end());
  return RankedTensorType::get(shape, getElementType());
}

RankedTensorType DotOp::getABlockType() {
  if (std::optional<ViewType> view = getAView())
    return view->getBlockType();
  return cast<RankedTensorType>(getA().getType());
}

TaskOp TasksOp::getDefaultTask() {
  for (TaskOp task : getBody().getOps<TaskOp>())
    if (task.getIsDefault())
      return task;
  return {};
}

SmallVector<TaskOp> TasksOp::getWorkers() {
  return llvm::filter_to_vector(getBody().getOps<TaskOp>(), [](TaskOp task) {
    return !task.getIsDefault();
  });
}

SmallVector<Access, 2> getAccesses(Operation *op) {
  using Accesses = SmallVector<Access, 2>;
  auto one = [](auto user, bool isByEngine, bool isWrite) -> Accesses {
    return {{&user.getBufferMutable(), user.getView(), isByEngine, isWrite}};
  };
  return TypeSwitch<Operation *, Accesses>(op)
      .Case([&](LoadOp load) { return one(load, false, false); })
      .Case<StoreOp, AsyncLoadOp>([&](auto it) { return one(it, false, true); })
      .Case<DescriptorLoadOp, BulkLoadOp>(
          [&](auto it) { return one(it, true, true); })
      .Case<DescriptorStoreOp, BulkStoreOp>(
          [&](auto it) { return one(it, true, false); })
      .Case([](DotOp dot) {
        Accesses reads;
        if (std::optional<ViewType> view = dot.getAView())
          reads.push_back({&dot.getAMutable(), *view, true, false});
        reads.push_back({&dot.getBMutable(), dot.getBView(), true, false});
        return reads;
      })
      .Default([](Operation *) { return Accesses(); });
}

bool holdsTlxOp(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isTlxOp(inner) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

void moveOps(Block &from, Operation *next) {
  next->getBlock()->getOperations().splice(next->getIterator(),
                                           from.getOperations(), from.begin(),
                                           std::prev(from.end()));
}

tt::FuncOp getKernel(ModuleOp module) {
  for (tt::FuncOp function : module.getOps<tt::FuncOp>())
    if (function.isPublic())
      return function;
  return {};
}

int64_t getWarps(Operation *op, int64_t kernelWarps) {
  auto task = op->getParentOfType<TaskOp>();
  return task ? static_cast<int64_t>(task.getWarps()) : kernelWarps;
}

} // namespace graft::tlx
