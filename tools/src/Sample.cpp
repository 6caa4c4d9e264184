//===- Sample.cpp - Runs some of a grid's programs ------------------------===//

#include "graft/Dialect/TT/Utils.h"
#include "graft/Support/Launch.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"

#include <array>

namespace graft {
#define GEN_PASS_DECL_SAMPLE
#define GEN_PASS_DEF_SAMPLE
#include "Passes.h.inc"
} // namespace graft

using namespace mlir;

namespace {

struct Sample : graft::impl::SampleBase<Sample> {
  using SampleBase::SampleBase;

  /// An option's value as an i64, or if that is 0, the hidden argument's.
  Value setting(ImplicitLocOpBuilder &b, Operation *user,
                const Option<int64_t> &option) {
    if (option != 0)
      return arith::ConstantIntOp::create(b, option.getValue(), 64);
    std::string name = ("tools." + option.getArgStr()).str();
    return graft::getHiddenArgument(user, name, b.getI64Type());
  }

  /// The place in a grid of `total` programs, counting the first axis fastest.
  Value place(ImplicitLocOpBuilder &b, Value total, Value stride) {
    Value zero = arith::ConstantIntOp::create(b, 0, 64);
    Value one = arith::ConstantIntOp::create(b, 1, 64);
    auto first = triton::ProgramIDDim::X;
    Value index = triton::GetProgramIdOp::create(b, b.getI32Type(), first);
    index = arith::ExtUIOp::create(b, b.getI64Type(), index);
    if (backwards) {
      Value count = triton::GetNumProgramsOp::create(b, b.getI32Type(), first);
      count = arith::ExtUIOp::create(b, b.getI64Type(), count);
      index =
          arith::SubIOp::create(b, arith::SubIOp::create(b, count, one), index);
    }
    Value others =
        arith::MaxUIOp::create(b, arith::SubIOp::create(b, total, one), one);
    Value steps = arith::SubIOp::create(b, index, one);
    Value fromEnd = arith::RemUIOp::create(
        b, arith::MulIOp::create(b, steps, stride), others);
    Value isFirst =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, index, zero);
    return arith::SelectOp::create(b, isFirst, zero,
                                   arith::SubIOp::create(b, others, fromEnd));
  }

  /// What `op` gives in the long grid, as an i64. Null after an error.
  Value answer(ImplicitLocOpBuilder &b, Operation *op) {
    const std::array<Value, 3> sizes = {setting(b, op, x), setting(b, op, y),
                                        setting(b, op, z)};
    Value stride = setting(b, op, step);
    if (!stride || llvm::is_contained(sizes, Value()))
      return nullptr;
    if (auto count = dyn_cast<triton::GetNumProgramsOp>(op))
      return sizes[unsigned(count.getAxis())];
    Value total = arith::MulIOp::create(b, sizes[0], sizes[1]);
    total = arith::MulIOp::create(b, total, sizes[2]);
    Value rest = place(b, total, stride);
    auto axis = unsigned(cast<triton::GetProgramIdOp>(op).getAxis());
    for (Value size : ArrayRef(sizes).take_front(axis))
      rest = arith::DivUIOp::create(b, rest, size);
    return arith::RemUIOp::create(b, rest, sizes[axis]);
  }

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<triton::GetProgramIdOp, triton::GetNumProgramsOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      Value wide = answer(b, op);
      if (!wide)
        return signalPassFailure();
      op->replaceAllUsesWith(arith::TruncIOp::create(b, b.getI32Type(), wide));
      op->erase();
    }
  }
};

} // namespace
