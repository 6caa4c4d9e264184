//===- Kernel.h - The LLVM function being written -------------------------===//

#ifndef GRAFT_CPU_CODEGEN_KERNEL_H
#define GRAFT_CPU_CODEGEN_KERNEL_H

#include "Math/Math.h"
#include "Plan/Plan.h"
#include "Plan/Strides.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <map>

namespace graft::cpu {

/// An LLVM value. Floats narrower than 32 bits are held as integers.
using Reg = llvm::Value *;

constexpr int64_t kCacheLine = 64;
constexpr unsigned kLaneBits = 6;
constexpr unsigned kMaxWidth = 1 << kLaneBits;

/// Where a block is in scratch memory. Strides count elements.
struct Buffer {
  int64_t offset = 0;
  Type element;
  SmallVector<int64_t, 4> strides;
};

/// Hands out scratch memory, lowest address first so that it stays in cache.
class Scratch {
public:
  /// With `padded`, rows are spread over all the sets of the cache.
  Buffer allocate(Type element, ArrayRef<int64_t> shape, bool padded = false);
  void release(const Buffer &buffer) { live.erase(buffer.offset); }
  int64_t getSize() const;

private:
  std::map<int64_t, int64_t> live;
  int64_t peak = 0;
};

/// An access whose next block can be prefetched; see Prefetch.h.
struct Stream {
  Operation *access;
  int64_t rows;
  int64_t rowLines;
  Buffer state;
};

/// A mutable variable, which LLVM will put in registers.
struct Variable {
  llvm::AllocaInst *address = nullptr;
};

class Kernel {
public:
  Kernel(tt::FuncOp source, llvm::Module &module, const Machine &machine,
         const Options &options);

  llvm::Type *getType(Type element);
  /// As getType, but `i1` takes a byte.
  llvm::Type *getMemoryType(Type element);
  Reg toMemory(Reg value);
  Reg fromMemory(Reg value, Type element);
  /// `value` as `float` or `double`, and back.
  Reg widen(Reg value, Type element);
  Reg narrow(Reg value, Type element,
             Rounding rounding = Rounding::NearestEven);

  Reg index(int64_t value) { return b.getInt64(value); }
  Reg min(Reg x, Reg y);
  Reg max(Reg x, Reg y);
  /// Repeats a scalar; a width of 1 stands for scalars.
  Reg spread(Reg value, unsigned width);
  Reg getAddress(const Buffer &buffer, Reg element);
  /// "file:line", as a C string.
  Reg describe(Operation *op);
  /// Calls a function of KernelABI.h, passing the Program first.
  void callRuntime(StringRef name, ArrayRef<Reg> arguments);

  Variable makeVariable(llvm::Type *type);
  Reg read(Variable variable);
  void write(Variable variable, Reg value);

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

  /// Adds what `body` emits to `pieces`.
  void emitPiece(function_ref<void()> body);

  /// Marks the compilation as failed. Emission goes on, to report more.
  InFlightDiagnostic fail(Operation *op);

  const Machine machine;
  const Options options;
  const Plan plan;
  Strides strides;
  llvm::IRBuilder<llvm::InstSimplifyFolder> b;
  llvm::Function *function;
  Reg program;
  Scratch scratch;
  /// Stack memory, shared to keep the frame small: a vector whose lanes are
  /// taken one at a time, and one for values to pass on or to throw away.
  Reg laneSpace;
  Reg spareSpace;
  DenseMap<Value, Reg> scalars;
  DenseMap<Value, Buffer> buffers;
  /// The blocks that the current nest reads only in step with its loop. It may
  /// be writing their buffers, or keep them in registers alone.
  DenseSet<Value> unsettled;
  /// By the op whose loop is to prefetch them.
  DenseMap<Operation *, SmallVector<Stream, 0>> streams;
  /// The states of the streams whose accesses have not been emitted yet.
  DenseMap<Operation *, Buffer> unrecorded;
  /// Stretches of code with one way in and one way out.
  SmallVector<SmallVector<llvm::BasicBlock *, 0>, 0> pieces;
  /// One line for each loop nest, for `kernel.asm["loops"]`.
  std::string summary;
  bool failed = false;

private:
  Reg scratchBase;
  llvm::StringMap<Reg> strings;
};

/// `type`, as a vector if `shape` is one.
llvm::Type *getTypeLike(llvm::Type *type, Reg shape);

/// Emits an op that `isElementwise`. Operands are scalars or vectors of one
/// width, and the result is a scalar if all of them are.
Reg emitElementwise(Kernel &k, Operation *op, ArrayRef<Reg> operands);

/// The element that fills an `arith.constant` or a `ub.poison`.
Reg emitConstant(Kernel &k, Operation *op);

/// Applies a combiner, or the body of a map. It takes vectors too if it
/// `isVectorizable`.
SmallVector<Reg> emitRegion(Kernel &k, Region &region, ArrayRef<Reg> arguments);

/// Emits the whole of the kernel.
void emitBody(Kernel &k, tt::FuncOp source);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_KERNEL_H
