//===- PlaceMarks.cpp - Gives each mark for coverage a byte to set --------===//

#include "Prepare/Passes.h"
#include "Prepare/PreparedIR.h"

#include "llvm/ADT/MapVector.h"

namespace graft::cpu {

/// A mark would keep a combiner from being recognised and vectorised. One that
/// is under no condition there is reached if the reduction is.
static void leaveCombiners(Operation *mark) {
  while (isa<tt::ReduceOp, tt::ScanOp, tt::MapElementwiseOp>(
             mark->getParentOp()) &&
         mark->getBlock()->isEntryBlock())
    mark->moveBefore(mark->getParentOp());
}

static void placeMarks(tt::FuncOp kernel) {
  llvm::MapVector<Attribute, SmallVector<Operation *>> marks;
  kernel.walk([&](tt::ExternElementwiseOp call) {
    if (call.getSymbol() == "__graft_mark")
      marks[call.getLibnameAttr()].push_back(call);
  });
  if (marks.empty() || !kernel.isPublic())
    return;
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getContext());
  (void)kernel.insertArgument(kernel.getNumArguments(), b.getI64Type(),
                              b.getDictionaryAttr({}), kernel.getLoc());
  SmallVector<Attribute> texts;
  for (auto &[text, calls] : marks) {
    for (Operation *call : calls) {
      leaveCombiners(call);
      b.setInsertionPoint(call);
      Value number = createInteger(b, b.getI64Type(), texts.size());
      call->setOperand(
          0, arith::AddIOp::create(b, kernel.getArguments().back(), number));
    }
    texts.push_back(text);
  }
  kernel->setAttr(kMarksAttr, b.getArrayAttr(texts));
}

#define GEN_PASS_DEF_PLACEMARKS
#include "Passes.h.inc"

namespace {
struct PlaceMarksPass : impl::PlaceMarksBase<PlaceMarksPass> {
  void runOnOperation() override { placeMarks(getOperation()); }
};
} // namespace

} // namespace graft::cpu
