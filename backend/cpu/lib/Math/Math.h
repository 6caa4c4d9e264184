//===- Math.h - Math functions and float formats as LLVM IR ---------------===//
//
// Everything here takes scalars or fixed vectors of one length and emits
// straight-line code at the builder's insertion point. The builder must carry
// no fast-math flags.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_MATH_MATH_H
#define GRAFT_CPU_MATH_MATH_H

#include "llvm/IR/IRBuilder.h"

namespace graft::cpu {

/// Emits the function that C's math.h or MLIR's `math` dialect calls `name`
/// ("exp", "log2", "erf", "rsqrt", "absf", "powf", "fmod", "fma"...) on `float`
/// or `double` operands. Returns null if there is none.
llvm::Value *emitMath(llvm::IRBuilderBase &builder, llvm::StringRef name,
                      llvm::ArrayRef<llvm::Value *> operands);

/// Emits the `symbol` of a `tt.extern_elementwise` ("__nv_tanhf",
/// "__ocml_pow_f32", "__nv_popc"...). Operands are `float`, `double` or
/// integers, and so is the scalar type `result`. Returns null if there is no
/// such function for these types.
llvm::Value *emitLibdevice(llvm::IRBuilderBase &builder, llvm::StringRef symbol,
                           llvm::ArrayRef<llvm::Value *> operands,
                           llvm::Type *result);

/// Floats narrower than 32 bits. They travel as integers of their own width;
/// the scale format E8M0 takes an `i8`, and E2M1 the low half of one.
enum class FloatFormat {
  F16,
  BF16,
  E4M3FN,
  E5M2,
  E4M3FNUZ,
  E5M2FNUZ,
  E4M3B15,
  E2M1,
  E8M0
};

enum class Rounding { NearestEven, TowardZero };

/// Converts `bits` to `float`, exactly.
llvm::Value *emitWiden(llvm::IRBuilderBase &builder, llvm::Value *bits,
                       FloatFormat format);

/// Rounds a `float` or `double`, once, to the bits of `format` (not E2M1 or
/// E8M0). As on a GPU, the 8-bit formats saturate and keep NaN.
llvm::Value *emitNarrow(llvm::IRBuilderBase &builder, llvm::Value *value,
                        FloatFormat format,
                        Rounding rounding = Rounding::NearestEven);

/// Rounds a `double` to a `float`.
llvm::Value *emitDoubleToFloat(llvm::IRBuilderBase &builder, llvm::Value *value,
                               Rounding rounding);

/// The integer of `type` that a GPU makes of a NaN of the type `from`: zero,
/// unless either type has 64 bits.
llvm::Constant *getIntegerForNaN(llvm::Type *from, llvm::Type *type);

/// Rounds a `float` or `double` toward zero, as a GPU does: it saturates.
llvm::Value *emitSaturatingCast(llvm::IRBuilderBase &builder,
                                llvm::Value *value, llvm::Type *type,
                                bool isSigned);

} // namespace graft::cpu

#endif // GRAFT_CPU_MATH_MATH_H
