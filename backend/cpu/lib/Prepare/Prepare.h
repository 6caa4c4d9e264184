//===- Prepare.h - Rewrites that come before code generation --------------===//

#ifndef GRAFT_CPU_PREPARE_PREPARE_H
#define GRAFT_CPU_PREPARE_PREPARE_H

#include "Options.h"

#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/MapVector.h"

namespace graft::cpu {

/// Reduces `module` to one function in the subset that the emitter takes, and
/// returns it; or null, after an error.
tt::FuncOp prepare(ModuleOp module, const Machine &machine,
                   const Options &options);

/// Descriptors and block pointers become records, made by an
/// `unrealized_conversion_cast` of all the fields and read by one that has the
/// attribute `kFieldAttr`. The record starts as a HostDescriptor does.
enum Field : unsigned {
  kBase = 0,
  kShape = 1,
  kStrides = 6,
  kPadWithNaN = 11,
  kRoundToTF32 = 12,
  kOffsets = 13,
  kFieldCount = 18
};
constexpr llvm::StringLiteral kFieldAttr = "field";

/// Turns accesses through descriptors and block pointers into masked ones.
LogicalResult lowerDescriptors(tt::FuncOp kernel);

/// Leaves only `tt.dot`s whose operands and result are all f32, f64 or i32,
/// and those of bytes that `machine` has instructions for.
LogicalResult lowerDots(tt::FuncOp kernel, const Machine &machine);

/// Lets a loop that advances a block by a scalar carry only that scalar.
void carryOffsets(tt::FuncOp kernel);

/// Transposes each access whose contiguous dimension is not its last.
void orientAccesses(tt::FuncOp kernel);

/// Transposes a loop's accumulators once, in place of its loads on every trip.
void orientCarried(tt::FuncOp kernel);

/// Has programs whose blocks are neighbours in memory run one after another.
void orderPrograms(tt::FuncOp kernel);

/// An op that comes before an access, with its pointers, the `origin`s of
/// KernelABI.h that they have, and its mask if it has one.
constexpr llvm::StringLiteral kCheckOriginOp = "graft.check_origin";
/// On that op: what to call the access.
constexpr llvm::StringLiteral kAccessAttr = "access";

/// Adds a `kCheckOriginOp` wherever a pointer may come from several arguments,
/// or from one by way of an integer.
void traceOrigins(tt::FuncOp kernel);

/// The number of each argument that the kernel may write through, with the
/// first op that does.
llvm::MapVector<unsigned, Operation *> findWrittenArguments(tt::FuncOp kernel);

/// "FILE:LINE".
std::string getSourceLine(Operation *op);

/// The mask of a load, a store or an atomic, or null.
Value getAccessMask(Operation *op);

/// Computes uniform values as scalars, moves transposes towards their users and
/// folds sums into dots.
void populateSimplifications(RewritePatternSet &patterns);

/// The scalar that fills `value`, or null.
Value getUniform(OpBuilder &builder, Value value);

/// `value` in every element of a block of `shape`.
Value splat(ImplicitLocOpBuilder &b, Value value, ArrayRef<int64_t> shape);

/// Converts floats to `element`.
Value convertFloat(ImplicitLocOpBuilder &b, Value value, Type element);

} // namespace graft::cpu

#endif // GRAFT_CPU_PREPARE_PREPARE_H
