//===- InlineAssembly.h - What the text of inline assembly shows ----------===//

#ifndef GRAFT_ERRATA_INLINEASSEMBLY_H
#define GRAFT_ERRATA_INLINEASSEMBLY_H

#include "Erratum.h"

#include "llvm/Support/Regex.h"

namespace errata {

inline bool hasAssemblyLike(ModuleOp module, const llvm::Regex &pattern) {
  return module
      .walk([&](tt::ElementwiseInlineAsmOp assembly) {
        return pattern.match(assembly.getAsmString()) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Whether the kernel tells its threads apart. Its author then knows that each
/// of them runs the code, and may have had them take different branches.
inline bool picksThreads(ModuleOp module) {
  static const llvm::Regex pattern(
      R"(%tid|%laneid|%lanemask|%warpid|elect\.sync|v_mbcnt)");
  return hasAssemblyLike(module, pattern);
}

/// Whether all the threads of a warp or a block must run this text together.
inline const llvm::Regex &getCollectivePattern() {
  static const llvm::Regex pattern(
      R"((^|[^a-z])(bar|barrier)\.|\.sync|\.aligned|s_barrier)");
  return pattern;
}

/// Whether running the text twice differs from running it once.
inline bool accumulates(tt::ElementwiseInlineAsmOp assembly) {
  StringRef text = assembly.getAsmString();
  static const llvm::Regex updates(
      R"((^|[^a-z.]|multimem\.)red\.|atom|cp\.reduce)");
  // Like `bar.arrive`, this counts threads unless it is given a block.
  if (text.contains("mbarrier.arrive"))
    return isa<RankedTensorType>(assembly.getResult().front().getType());
  return updates.match(text) || (text.contains("ld.") && text.contains("st.") &&
                                 !getCollectivePattern().match(text));
}

} // namespace errata

#endif // GRAFT_ERRATA_INLINEASSEMBLY_H
