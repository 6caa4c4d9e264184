//===- Parser.h - Reads the text of inline PTX ----------------------------===//

#ifndef GRAFT_CPU_PTX_PARSER_H
#define GRAFT_CPU_PTX_PARSER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace graft::cpu::ptx {

constexpr size_t kMaxStatements = 4096;

struct Operand {
  enum class Kind {
    /// A register's name, or `_` for a result that is not wanted.
    Name,
    /// `$N`, whose number is in `bits`.
    Placeholder,
    Integer,
    /// `0fXXXXXXXX`, whose `bits` are those of a float.
    Single,
    /// Any other number with a fraction, whose `bits` are those of a double.
    Double,
    /// `{a, b}`.
    Vector,
    /// `p|q`.
    Pair,
    /// `[a + 4]`, which is not read further.
    Address
  };
  Kind kind = Kind::Integer;
  llvm::StringRef text;
  uint64_t bits = 0;
  bool isNegated = false;
  std::vector<Operand> elements;
};

struct Statement {
  enum class Kind { Open, Close, Declaration, Instruction };
  Kind kind = Kind::Instruction;
  /// An instruction with its modifiers, or the type of a declaration.
  llvm::StringRef word;
  std::optional<Operand> guard;
  /// A declaration has names here. `bits` is the N of `name<N>`, or 0.
  std::vector<Operand> operands;
};

/// The braces of the result are balanced. It points into `text`. An error's
/// message follows "the CPU back end ".
llvm::Expected<std::vector<Statement>> parse(llvm::StringRef text);

} // namespace graft::cpu::ptx

#endif // GRAFT_CPU_PTX_PARSER_H
