//===- Features.h - Which instructions this processor runs ----------------===//

#ifndef GRAFT_CPU_RUNTIME_FEATURES_H
#define GRAFT_CPU_RUNTIME_FEATURES_H

#include <string>
#include <string_view>

namespace graft::cpu {

/// Takes LLVM's names of features, with commas between them, and lists those
/// that this processor or the system lacks. A feature that no kernel's code can
/// use, such as one for cryptography, is never missing.
std::string findMissingFeatures(std::string_view features);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_FEATURES_H
