//===- CodeBuilder.h - Loops, branches and variables in LLVM IR -----------===//

#ifndef GRAFT_CPU_CODEGEN_CODEBUILDER_H
#define GRAFT_CPU_CODEGEN_CODEBUILDER_H

#include "Plan/Scratch.h"
#include "Plan/Tiling.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"

namespace graft::cpu {

/// An LLVM value. Floats narrower than 32 bits are held as integers.
using Reg = llvm::Value *;

/// A mutable variable, which LLVM will put in registers.
struct Variable {
  llvm::AllocaInst *address = nullptr;
};

/// Basic blocks with one way in and one way out.
using Piece = SmallVector<llvm::BasicBlock *, 0>;

/// LLVM's builder for one function, with structured control flow. It knows
/// nothing of Triton's ops.
class CodeBuilder : public llvm::IRBuilder<llvm::InstSimplifyFolder> {
public:
  /// Starts the entry block of `function`, which must be empty.
  explicit CodeBuilder(llvm::Function &function);

  llvm::Function &getFunction() const { return function; }

  Reg index(int64_t value) { return getInt64(value); }
  /// These two are signed.
  Reg min(Reg x, Reg y);
  Reg max(Reg x, Reg y);
  /// Repeats a scalar in `width` lanes. Vectors stay as they are, and a width
  /// of 1 means a scalar.
  Reg spread(Reg value, unsigned width);
  /// Joins two vectors, or two scalars, of one type.
  Reg concatenate(Reg low, Reg high);
  /// `count` lanes from `first` on, as a scalar if `count` is 1.
  Reg slice(Reg vector, unsigned first, unsigned count);

  Variable makeVariable(llvm::Type *type);
  Reg read(Variable variable);
  void write(Variable variable, Reg value);
  /// Two pieces of stack that each hold any vector. All code shares them, to
  /// keep the frame small. The first is for taking lanes one at a time, and the
  /// second for values to throw away. Computing any vector may overwrite both.
  Reg getLaneSpace() const { return laneSpace; }
  Reg getSpareSpace() const { return spareSpace; }

  llvm::BasicBlock *makeBlock(StringRef name);
  /// Counts from `begin` to `end`, which is at least one whole `step` later.
  void emitLoop(Reg begin, Reg end, int64_t step, function_ref<void(Reg)> body);
  void emitLoop(int64_t end, int64_t step, function_ref<void(Reg)> body) {
    emitLoop(index(0), index(end), step, body);
  }
  /// Repeats `body` until it gives true.
  void emitUntil(function_ref<Reg()> body);
  /// Register allocation favours `then` if it `isLikely`.
  void emitIf(Reg condition, function_ref<void()> then,
              function_ref<void()> otherwise = nullptr, bool isLikely = false);

  /// Marks what `body` emits as a piece, in place of any pieces inside it. In a
  /// long kernel each piece becomes a function.
  void emitPiece(function_ref<void()> body);
  ArrayRef<Piece> getPieces() const { return pieces; }

private:
  llvm::Function &function;
  Reg laneSpace;
  Reg spareSpace;
  SmallVector<Piece, 0> pieces;
};

/// `type`, as a vector if `shape` is one.
llvm::Type *getTypeLike(llvm::Type *type, Reg shape);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_CODEBUILDER_H
