//===- Program.h - Translates one piece of inline PTX ---------------------===//

#ifndef GRAFT_CPU_PTX_PROGRAM_H
#define GRAFT_CPU_PTX_PROGRAM_H

#include "Ptx/Lanes.h"

#include "llvm/Support/Error.h"

namespace graft::cpu::ptx {

/// On inline assembly that could not be translated: the error's message.
constexpr llvm::StringLiteral kRefusalAttr = "cpu.refusal";

/// Emits what `text` computes. `inputs` are the registers that Triton passes,
/// and `outputs` those that it expects, holding zero. They have any integer or
/// float type. An error's message follows "the CPU back end ".
llvm::Error translate(StringRef text, StringRef constraints,
                      ArrayRef<Lanes> inputs, MutableArrayRef<Lanes> outputs);

} // namespace graft::cpu::ptx

#endif // GRAFT_CPU_PTX_PROGRAM_H
