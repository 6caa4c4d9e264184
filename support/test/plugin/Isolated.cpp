//===- Isolated.cpp - A plugin with its own identity for MLIR's traits ----===//

extern "C" const char *graftGetSdkAbi() { return "GRAFT_SDK_ABI=1"; }

extern "C" const void *graftProbeTraitIdentity() {
  static char identity;
  return &identity;
}
