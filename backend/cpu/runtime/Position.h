//===- Position.h - Where a running program is ----------------------------===//

#ifndef GRAFT_CPU_RUNTIME_POSITION_H
#define GRAFT_CPU_RUNTIME_POSITION_H

#include "KernelABI.h"

#include <algorithm>
#include <array>

namespace graft::cpu {

using ProgramId = std::array<int32_t, 3>;

/// A copy of what a kernel passes to `graft_pause`, with the program.
struct Position {
  Position() = default;
  Position(const Program &running, const char *text, int32_t depth,
           const int64_t *loopTrips)
      : program{running.id[0], running.id[1], running.id[2]}, text(text),
        depth(depth) {
    std::copy_n(loopTrips, depth, trips.begin());
  }

  ProgramId program = {};
  const char *text = "";
  int32_t depth = 0;
  std::array<int64_t, kMaxReportedLoops> trips = {};
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_POSITION_H
