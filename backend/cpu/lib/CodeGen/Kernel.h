//===- Kernel.h - The parts that emit one kernel --------------------------===//

#ifndef GRAFT_CPU_CODEGEN_KERNEL_H
#define GRAFT_CPU_CODEGEN_KERNEL_H

#include "CodeGen/Pauses.h"
#include "CodeGen/Types.h"
#include "Plan/Streams.h"

namespace graft::cpu {

/// Where the values of Triton's IR are, at the code being emitted.
struct Bindings {
  DenseMap<Value, Reg> scalars;
  DenseMap<Value, Buffer> buffers;
  /// The blocks that the current nest may read only at its loop's position. It
  /// may be writing their buffers, or may keep them in registers alone.
  DenseSet<Value> unsettled;
};

/// Holds the parts together, so that a function that emits an op takes one
/// argument for them all.
class Kernel : public KernelFacts {
public:
  Kernel(tt::FuncOp source, llvm::Module &module, const Machine &machine,
         const Options &options)
      : KernelFacts(source, machine, options), b(Runtime::declareEntry(module)),
        runtime(b, source), streams(*this, source, scratch) {}

  /// Starts an error that reads "the CPU back end ...". Emission goes on, so
  /// that other errors are reported too.
  InFlightDiagnostic fail(Operation *op) {
    failed = true;
    return op->emitError("the CPU back end ");
  }
  bool hasFailed() const { return failed; }

  CodeBuilder b;
  Runtime runtime;
  Position position{b};
  Pauses pauses{b, runtime, position};
  Scratch scratch;
  Streams streams;
  Bindings values;
  /// Describes the loops emitted so far, for `kernel.asm["loops"]`.
  std::string summary;

private:
  bool failed = false;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_KERNEL_H
