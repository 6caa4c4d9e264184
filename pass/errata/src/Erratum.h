//===- Erratum.h - What a detector is given -------------------------------===//

#ifndef GRAFT_ERRATA_ERRATUM_H
#define GRAFT_ERRATA_ERRATUM_H

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/JSON.h"

namespace errata {
using namespace mlir;
namespace tt = mlir::triton;

/// One run of one detector over a kernel.
struct Search {
  ModuleOp module;
  int numWarps, numStages, warpSize;
  bool shouldCure, argumentsMayOverlap;
  llvm::json::Array findings;
  /// Pairs whose overlap decides a cure, by their places among the pointers.
  llvm::json::Array pairs;

  /// Records that `op` is affected. Returns whether to rewrite it.
  bool hit(Operation *op);
  /// Records that `op` is affected and has no cure, which stops compilation.
  void refuse(Operation *op, StringRef reason);

  /// The ops of a kind, in a list that rewriting does not disturb.
  template <typename Op>
  SmallVector<Op> all() {
    SmallVector<Op> ops;
    module.walk([&](Op op) { ops.push_back(op); });
    return ops;
  }

  /// A copy of the front end's module as Triton's first rewrites will see it.
  OwningOpRef<ModuleOp> inlinedCopy();
};

/// A static object of this type adds a detector to the pass.
struct Detector {
  Detector(StringRef id, void (*detect)(Search &));
};

/// Whether `op` has this name. Triton's GPU dialects are not registered here.
inline bool isNamed(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name;
}

inline Type elementOf(Value value) { return getElementTypeOrSelf(value); }

inline ArrayRef<int64_t> shapeOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

inline bool isFp8(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() == 8;
}

/// The type of `value`, with its shape and layout, but other elements.
inline Type withElement(Value value, Type element) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? Type(type.clone(element)) : element;
}

/// A scalar or block of `type` that holds `element` everywhere.
inline Value createConstant(ImplicitLocOpBuilder &b, Type type,
                            TypedAttr element) {
  if (auto block = dyn_cast<RankedTensorType>(type))
    element = DenseElementsAttr::get(block, Attribute(element));
  return arith::ConstantOp::create(b, element);
}

inline Value createInteger(ImplicitLocOpBuilder &b, Type type, int64_t value) {
  return createConstant(b, type,
                        b.getIntegerAttr(getElementTypeOrSelf(type), value));
}

inline void replaceOp(Operation *op, Value replacement) {
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

} // namespace errata

#endif // GRAFT_ERRATA_ERRATUM_H
