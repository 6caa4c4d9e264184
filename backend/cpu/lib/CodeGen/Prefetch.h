//===- Prefetch.h - Fetches the next block while this one is worked on ----===//
//
// A GPU hides memory behind other warps. Here a program would wait for a block,
// then compute with the memory idle. So each access notes how far its block has
// moved since it last ran, on an earlier trip or in an earlier program, and the
// busiest loop near it fetches the block that is one more such move ahead.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_PREFETCH_H
#define GRAFT_CPU_CODEGEN_PREFETCH_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// Fetches for one loop, the host.
class Prefetcher {
public:
  /// Takes on the streams that wait for any of `hosts`, to be spread over
  /// `steps` calls of `step`.
  Prefetcher(Kernel &k, ArrayRef<Operation *> hosts, int64_t steps);

  /// `number` counts from 0.
  void step(Reg number) const;

private:
  struct Target {
    Stream stream;
    Reg start;
    Reg rowStride;
  };

  Kernel &k;
  int64_t steps;
  SmallVector<Target> targets;
};

/// Finds the streams of `source`, and a host for each.
void planStreams(Kernel &k, tt::FuncOp source);

/// Notes where the block of `access` is now, if it is a stream's.
void recordStream(Kernel &k, Operation *access, Reg start, Reg rowStride);

void emitPrefetch(Kernel &k, Reg address);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_PREFETCH_H
