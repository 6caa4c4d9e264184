//===- CheckHints.cpp - Asserts at run time what hints claim --------------===//
//
// A false hint has no effect on the CPU back end. With this, tests there notice
// one too.
//
//===----------------------------------------------------------------------===//

#include "Frame.h"
#include "Widths.h"

using namespace mlir;
using namespace graft;
using namespace graft::align;

static void assertVectors(const BlockAccess &access, unsigned axis,
                          int64_t lanes) {
  ImplicitLocOpBuilder b(access.op->getLoc(), access.op);
  ArrayRef<int64_t> shape = getShape(access.pointer);
  Type type = RankedTensorType::get(shape, b.getI64Type());
  Value address = tt::PtrToIntOp::create(b, type, access.pointer);
  Value lane = resize(b, createPositions(b, shape, axis), 64, false);
  Value offset =
      arith::MulIOp::create(b, lane, createInteger(b, type, access.bytes));
  Value stray =
      arith::AndIOp::create(b, arith::SubIOp::create(b, address, offset),
                            createInteger(b, type, lanes * access.bytes - 1));
  tt::AssertOp::create(b,
                       arith::CmpIOp::create(b, arith::CmpIPredicate::eq, stray,
                                             createInteger(b, type, 0)),
                       "align: a vector is not aligned");
}

void align::assertHints(tt::FuncOp function) {
  for (const BlockAccess &access : BlockAccess::findAll(function)) {
    Operation *pointer = access.pointer.getDefiningOp();
    auto hint =
        pointer && pointer->hasAttr("tt.divisibility")
            ? pointer->getAttrOfType<DenseIntElementsAttr>("tt.contiguity")
            : nullptr;
    if (hint)
      for (auto [axis, lanes] : llvm::enumerate(hint.getValues<int32_t>()))
        if (lanes > 1)
          assertVectors(access, axis,
                        std::min<int64_t>(lanes, access.getFullWidth()));
  }
}
