//===- Sample.cpp - Runs some of a grid's programs ------------------------===//

#include "graft/Dialect/TT/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Pass/Pass.h"

#include <array>
#include <numeric>

namespace graft {
#define GEN_PASS_DECL_SAMPLE
#define GEN_PASS_DEF_SAMPLE
#include "Passes.h.inc"
} // namespace graft

using namespace mlir;

namespace {

/// Steps of this share of a circle leave the most even gaps at every count.
constexpr double kGoldenSection = 0.6180339887;
/// Under this, a step times a program's index cannot overflow.
constexpr int64_t kMostPrograms = int64_t(1) << 32;

/// One that visits each of `count` places before it repeats.
int64_t stepThrough(int64_t count) {
  auto step = int64_t(double(count) * kGoldenSection);
  while (std::gcd(step, count) != 1)
    ++step;
  return step;
}

struct Sample : graft::impl::SampleBase<Sample> {
  using SampleBase::SampleBase;

  /// The place in the grid, counting the first axis fastest, as an i64.
  Value place(ImplicitLocOpBuilder &b) {
    auto constant = [&](int64_t value) -> Value {
      return arith::ConstantIntOp::create(b, value, 64);
    };
    Value index = triton::GetProgramIdOp::create(b, b.getI32Type(),
                                                 triton::ProgramIDDim::X);
    index = arith::ExtUIOp::create(b, b.getI64Type(), index);
    if (backwards) {
      Value count = triton::GetNumProgramsOp::create(b, b.getI32Type(),
                                                     triton::ProgramIDDim::X);
      count = arith::ExtUIOp::create(b, b.getI64Type(), count);
      index = arith::SubIOp::create(
          b, arith::SubIOp::create(b, count, constant(1)), index);
    }
    int64_t others = std::max<int64_t>(x * y * z - 1, 1);
    Value steps = arith::SubIOp::create(b, index, constant(1));
    Value fromEnd = arith::RemUIOp::create(
        b, arith::MulIOp::create(b, steps, constant(stepThrough(others))),
        constant(others));
    Value isFirst =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, index, constant(0));
    return arith::SelectOp::create(
        b, isFirst, index, arith::SubIOp::create(b, constant(others), fromEnd));
  }

  void runOnOperation() override {
    const std::array<int64_t, 3> sizes = {x, y, z}, strides = {1, x, x * y};
    if (x < 1 || y < 1 || z < 1 || x > kMostPrograms / y / z) {
      getOperation().emitError("a grid to sample has 1 to 2**32 programs");
      return signalPassFailure();
    }
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<triton::GetProgramIdOp, triton::GetNumProgramsOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      Value result;
      if (auto count = dyn_cast<triton::GetNumProgramsOp>(op)) {
        result = arith::ConstantIntOp::create(
            b, sizes[unsigned(count.getAxis())], 32);
      } else {
        auto axis = unsigned(cast<triton::GetProgramIdOp>(op).getAxis());
        Value stride = arith::ConstantIntOp::create(b, strides[axis], 64);
        Value size = arith::ConstantIntOp::create(b, sizes[axis], 64);
        result = arith::DivUIOp::create(b, place(b), stride);
        result = arith::RemUIOp::create(b, result, size);
        result = arith::TruncIOp::create(b, b.getI32Type(), result);
      }
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  }
};

} // namespace
