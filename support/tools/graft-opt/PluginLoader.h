//===- PluginLoader.h - Checks and loads a plugin -------------------------===//

#ifndef GRAFT_OPT_PLUGINLOADER_H
#define GRAFT_OPT_PLUGINLOADER_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/Error.h"

namespace graft {

/// Registers the plugin's passes, and adds its dialects to `registry`.
llvm::Error loadPlugin(const std::string &path,
                       mlir::DialectRegistry &registry);

} // namespace graft

#endif // GRAFT_OPT_PLUGINLOADER_H
