//===- Passes.h - Passes that show what the analyses find -----------------===//

#ifndef GRAFT_ANALYSIS_PASSES_H
#define GRAFT_ANALYSIS_PASSES_H

namespace graft {

/// Registers `graft-print-index`, which prints the address and the mask of each
/// load and store.
void registerAnalysisPasses();

} // namespace graft

#endif // GRAFT_ANALYSIS_PASSES_H
