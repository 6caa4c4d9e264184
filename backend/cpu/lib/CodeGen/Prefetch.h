//===- Prefetch.h - Fetches the next block while this one is worked on ----===//

#ifndef GRAFT_CPU_CODEGEN_PREFETCH_H
#define GRAFT_CPU_CODEGEN_PREFETCH_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// Spreads the prefetches of some streams (Plan/Streams.h) over one loop.
class Prefetcher {
public:
  /// Takes the streams that any of `hosts` is to prefetch. The loop will call
  /// `step` for `steps` numbers.
  Prefetcher(Kernel &k, ArrayRef<Operation *> hosts, int64_t steps);

  /// Emits the share of the prefetches for the step `number`, counted from 0.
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

/// How far ahead a prefetch must be to arrive in time.
constexpr int64_t kPrefetchLead = 4096;

/// Notes in a stream's `state` where its block of `bytes` is now, and predicts
/// a later one.
void recordStream(Kernel &k, const Buffer &state, Reg start, Reg rowStride,
                  int64_t bytes = kPrefetchLead);

/// Fetches the line at `address` into the second-level cache.
void emitPrefetch(CodeBuilder &b, Reg address);
/// Fetches a line for each 64 of `bytes`, for a loop that goes on from there.
/// What is `isFar` stops at the second-level cache, which can wait for more
/// lines at once.
void prefetchLines(CodeBuilder &b, Reg first, int64_t bytes, bool isFar);
/// Fetches the lines of a row that has `bytes`, and no more than `most`.
void prefetchRow(CodeBuilder &b, Reg first, Reg bytes, int64_t most);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_PREFETCH_H
