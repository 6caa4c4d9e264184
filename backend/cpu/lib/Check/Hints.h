//===- Hints.h - The lanes in which a hint is false -----------------------===//

#ifndef GRAFT_CPU_CHECK_HINTS_H
#define GRAFT_CPU_CHECK_HINTS_H

#include "Check/Shadows.h"

namespace graft::cpu {

/// A flag for each lane of `value` that breaks the claim `function` of `hints`,
/// which are the attributes of a `kHintOp`.
Value findFalseLanes(ShadowBuilder &b, Value value, DictionaryAttr hints,
                     StringRef function);

} // namespace graft::cpu

#endif // GRAFT_CPU_CHECK_HINTS_H
