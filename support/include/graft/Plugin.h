//===- Plugin.h - Entry points of a plugin --------------------------------===//
//
//   GRAFT_PASS_PLUGIN(name) { registerPasses(); }
//   GRAFT_DIALECT_PLUGIN(name, registry) { registry->insert<MyDialect>(); }
//
// Use either or both, at global scope in one source file.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_PLUGIN_H
#define GRAFT_PLUGIN_H

#include "graft/ABI.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#define GRAFT_EXPORT extern "C" __attribute__((used, visibility("default")))

GRAFT_EXPORT inline const char *graftGetSdkAbi() {
  return GRAFT_SDK_ABI_MARKER GRAFT_SDK_ABI;
}

GRAFT_EXPORT inline const void *graftProbeTraitIdentity() {
  return graft::probeTraitIdentity();
}

#define GRAFT_PASS_PLUGIN(NAME)                                                \
  static void graftRegisterPasses();                                           \
  GRAFT_EXPORT mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {           \
    return {MLIR_PLUGIN_API_VERSION, #NAME, GRAFT_SDK_ABI,                     \
            graftRegisterPasses};                                              \
  }                                                                            \
  static void graftRegisterPasses()

#define GRAFT_DIALECT_PLUGIN(NAME, REGISTRY)                                   \
  static void graftRegisterDialects(mlir::DialectRegistry *);                  \
  GRAFT_EXPORT mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {     \
    return {MLIR_PLUGIN_API_VERSION, #NAME, GRAFT_SDK_ABI,                     \
            graftRegisterDialects};                                            \
  }                                                                            \
  static void graftRegisterDialects(mlir::DialectRegistry *(REGISTRY))

#endif // GRAFT_PLUGIN_H
