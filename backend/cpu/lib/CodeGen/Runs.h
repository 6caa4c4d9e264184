//===- Runs.h - An access as a list of evenly spaced stretches ------------===//

#ifndef GRAFT_CPU_CODEGEN_RUNS_H
#define GRAFT_CPU_CODEGEN_RUNS_H

#include "CodeGen/Frame.h"
#include "Plan/AccessPattern.h"

namespace graft::cpu {

bool variesAlongRow(const Frame &frame, const View &view);

/// Whether `access` has a stride, and only its bounds change along a row.
bool hasRuns(const Frame &frame, const AccessPattern &access);

using RunBody =
    function_ref<void(const Point &start, Reg address, Reg stride, Reg count)>;

/// Emits loops over the stretches, of at most `longest` lanes, in which
/// `access` is on and has one stride. It must have runs, and `frame` width 1.
void forEachRun(const Frame &frame, const AccessPattern &access,
                int64_t longest, RunBody body);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_RUNS_H
