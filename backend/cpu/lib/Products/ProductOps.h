//===- ProductOps.h - The ops of a dot that the launcher multiplies -------===//
//
// They follow runtime/Products/ProductABI.h. They are unregistered, so they
// keep their order. A block of sums changes in place, and only ops after the
// product's end use it.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PRODUCTS_PRODUCTOPS_H
#define GRAFT_CPU_PRODUCTS_PRODUCTOPS_H

#include "OpTraits.h"

namespace graft::cpu {

/// (addend) -> sums. Without an operand, the sums start at zero.
constexpr llvm::StringLiteral kSumsOp = "graft.sums";

/// (sums, rows, columns) -> the product's memory.
constexpr llvm::StringLiteral kBeginOp = "graft.begin_product";
/// On that op: the fields of a ProductType.
constexpr llvm::StringLiteral kTypeAttr = "type";

/// (left, right, product, sums, rows, columns). Each factor is a block in its
/// own element type, with the lines that its ProductType says.
constexpr llvm::StringLiteral kFactorsOp = "graft.add_factors";
enum FactorsOperand : unsigned { kProduct = 2, kSums, kRows, kColumns };
/// On that op: for each factor that is a load, the Lifetime of what it reads.
constexpr llvm::StringLiteral kLifetimesAttr = "lifetimes";

/// (product, sums). Only a long product has one; another ends with its factors.
constexpr llvm::StringLiteral kFinishOp = "graft.finish_product";

/// (pointers). It comes before a store that packed factors may not outlive.
constexpr llvm::StringLiteral kNoteStoreOp = "graft.note_store";

/// On a conversion to f32: the dot's operand had the narrow type.
constexpr llvm::StringLiteral kWidenedAttr = "graft.widened";

inline bool isProductOp(Operation *op) {
  return isNamed(op, kSumsOp) || isNamed(op, kBeginOp) ||
         isNamed(op, kFactorsOp) || isNamed(op, kFinishOp) ||
         isNamed(op, kNoteStoreOp);
}

ProductType getProductType(Operation *begin);

/// Whether the launcher takes dots of these shapes, in this kernel.
bool fitsProduct(tt::DotOp dot);

} // namespace graft::cpu

#endif // GRAFT_CPU_PRODUCTS_PRODUCTOPS_H
