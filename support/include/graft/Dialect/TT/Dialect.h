//===- Dialect.h - The stable tt dialect ----------------------------------===//

#ifndef GRAFT_DIALECT_TT_DIALECT_H
#define GRAFT_DIALECT_TT_DIALECT_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include "graft/Dialect/TT/TTDialect.h.inc"
#include "graft/Dialect/TT/TTEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "graft/Dialect/TT/TTTypes.h.inc"

namespace mlir::triton {

struct GlobalMemory : public SideEffects::Resource::Base<GlobalMemory> {
  StringRef getName() final { return "<GlobalMemory>"; }
};

/// What a load through `type`, a pointer or a tensor of pointers, gives.
Type getPointeeType(Type type);

/// `type` with `i1` elements.
Type getI1SameShape(Type type);

/// Whether `type` is a block pointer, `!tt.ptr<tensor<...>>`.
bool isTensorPointerType(Type type);

} // namespace mlir::triton

#define GET_OP_CLASSES
#include "graft/Dialect/TT/TTOps.h.inc"

#endif // GRAFT_DIALECT_TT_DIALECT_H
