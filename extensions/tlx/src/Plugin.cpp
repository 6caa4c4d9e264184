//===- Plugin.cpp - Registers the dialect and its passes ------------------===//

#include "graft/Plugin.h"

#include "Passes.h"

namespace graft::tlx {
#define GEN_PASS_REGISTRATION
#include "Passes.h.inc"
} // namespace graft::tlx

GRAFT_PASS_PLUGIN(tlx) {
  graft::tlx::registerTlxPreparePass();
  graft::tlx::registerTlxLowerForGpuPass();
  graft::tlx::registerTlxFinishForGpuPass();
  graft::tlx::registerTlxLowerForCpuPass();
}

GRAFT_DIALECT_PLUGIN(tlx, registry) {
  registry->insert<graft::tlx::TlxDialect>();
}
