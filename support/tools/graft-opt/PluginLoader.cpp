//===- PluginLoader.cpp - Checks and loads a plugin -----------------------===//

#include "PluginLoader.h"

#include "graft/ABI.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>

using namespace llvm;

/// Loading runs a plugin's constructors, so this reads the file instead.
static Error checkAbi(const std::string &path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return errorCodeToError(file.getError());
  StringRef abi = (*file)->getBuffer().split(GRAFT_SDK_ABI_MARKER).second;
  abi = abi.take_while(isDigit);
  if (abi.empty())
    return createStringError("it was not built with graft/Plugin.h");
  if (abi != GRAFT_SDK_ABI)
    return createStringError("it was built for SDK ABI " + abi +
                             ", and this Graft has ABI " GRAFT_SDK_ABI
                             "; rebuild it");
  return Error::success();
}

template <typename Result>
static auto lookUp(void *library, const char *name) {
  return reinterpret_cast<Result (*)()>(dlsym(library, name));
}

Error graft::loadPlugin(const std::string &path,
                        mlir::DialectRegistry &registry) {
  if (Error error = checkAbi(path))
    return error;
  SmallString<256> absolute(path);
  if (std::error_code error = sys::fs::make_absolute(absolute))
    return errorCodeToError(error);
  void *library = dlopen(absolute.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return createStringError(Twine(dlerror()));

  auto probe = lookUp<const void *>(library, "graftProbeTraitIdentity");
  if (!probe || probe() != probeTraitIdentity())
    return createStringError(
        "it does not share MLIR's traits with the host; build it with "
        "graft_add_plugin, and without -fvisibility=hidden or -Bsymbolic");

  auto passes =
      lookUp<mlir::PassPluginLibraryInfo>(library, "mlirGetPassPluginInfo");
  auto dialects = lookUp<mlir::DialectPluginLibraryInfo>(
      library, "mlirGetDialectPluginInfo");
  if (!passes && !dialects)
    return createStringError(
        "it has neither GRAFT_PASS_PLUGIN nor GRAFT_DIALECT_PLUGIN");
  if (dialects)
    dialects().registerDialectRegistryCallbacks(&registry);
  if (passes)
    passes().registerPassRegistryCallbacks();
  return Error::success();
}
