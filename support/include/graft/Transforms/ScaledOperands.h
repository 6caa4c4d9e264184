//===- ScaledOperands.h - The operands of a scaled dot, as f32 ------------===//

#ifndef GRAFT_TRANSFORMS_SCALEDOPERANDS_H
#define GRAFT_TRANSFORMS_SCALEDOPERANDS_H

#include "graft/Dialect/TT/Utils.h"
#include "mlir/IR/TypeUtilities.h"

namespace graft {

/// Builds the two matrices that a `tt.dot_scaled` multiplies.
class ScaledOperands {
public:
  /// Gives a block's numbers as f32. The block holds floats, or else bytes
  /// with a number of `format` in the low bits of each.
  using Decode = mlir::Value (*)(mlir::ImplicitLocOpBuilder &builder,
                                 mlir::Value block, mlir::Type format);

  ScaledOperands(mlir::ImplicitLocOpBuilder &builder, Decode decode)
      : b(builder), decode(decode) {}

  /// Both are null if an operand has 6-bit floats.
  std::pair<mlir::Value, mlir::Value> get(mlir::triton::DotScaledOp dot) {
    if (!isKnown(dot.getA(), dot.getAElemType()) ||
        !isKnown(dot.getB(), dot.getBElemType()))
      return {};
    mlir::Value lhs = getScaled(dot.getA(), dot.getAScale(), dot.getAElemType(),
                                dot.getLhsKPack());
    mlir::Value rhs = getScaled(swapLastDims(dot.getB()), dot.getBScale(),
                                dot.getBElemType(), dot.getRhsKPack());
    return {lhs, swapLastDims(rhs)};
  }

private:
  using Format = mlir::triton::ScaleDotElemType;

  static bool isKnown(mlir::Value operand, Format format) {
    return format == Format::E2M1 ||
           llvm::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(operand));
  }

  mlir::Value swapLastDims(mlir::Value block) {
    auto rank = static_cast<int32_t>(getShape(block).size());
    auto order = llvm::to_vector(llvm::seq(rank));
    std::swap(order[rank - 1], order[rank - 2]);
    return mlir::triton::TransOp::create(b, block, order);
  }

  /// Each byte holds two neighbours along the last dimension, low half first.
  mlir::Value unpackE2M1(mlir::Value bytes) {
    using namespace mlir;
    Type format = Float4E2M1FNType::get(b.getContext());
    Value low =
        arith::AndIOp::create(b, bytes, createInteger(b, bytes.getType(), 15));
    Value high =
        arith::ShRUIOp::create(b, bytes, createInteger(b, bytes.getType(), 4));
    low = decode(b, low, format);
    high = decode(b, high, format);
    SmallVector<int64_t> shape(getShape(bytes));
    shape.back() *= 2;
    return triton::ReshapeOp::create(b, shape,
                                     triton::JoinOp::create(b, low, high));
  }

  /// The operand and the result have K as their last dimension.
  mlir::Value getScaled(mlir::Value operand, mlir::Value scale, Format format,
                        bool isPackedAlongK) {
    using namespace mlir;
    if (format != Format::E2M1)
      operand = decode(b, operand, getElementTypeOrSelf(operand));
    else if (isPackedAlongK)
      operand = unpackE2M1(operand);
    else
      operand = swapLastDims(unpackE2M1(swapLastDims(operand)));
    if (!scale)
      return operand;
    scale = decode(b, scale, Float8E8M0FNUType::get(b.getContext()));
    SmallVector<int64_t> groups(getShape(scale));
    groups.push_back(getShape(operand).back() / groups.back());
    scale = triton::ExpandDimsOp::create(b, scale,
                                         static_cast<int>(groups.size()) - 1);
    scale = triton::BroadcastOp::create(
        b, RankedTensorType::get(groups, b.getF32Type()), scale);
    return arith::MulFOp::create(
        b, operand, triton::ReshapeOp::create(b, getShape(operand), scale));
  }

  mlir::ImplicitLocOpBuilder &b;
  Decode decode;
};

} // namespace graft

#endif // GRAFT_TRANSFORMS_SCALEDOPERANDS_H
