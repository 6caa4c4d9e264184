//===- Instruction.h - One instruction while it is translated -------------===//
//
// A register is the SSA value that it last got, as an integer of its width. An
// instruction under a predicate runs in every lane, and selects what it writes.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PTX_INSTRUCTION_H
#define GRAFT_CPU_PTX_INSTRUCTION_H

#include "Ptx/Parser.h"
#include "Ptx/Types.h"

#include "llvm/ADT/StringMap.h"

namespace graft::cpu::ptx {

class Registers {
public:
  /// `placeholders` has the first value of each `$N`, and at least one.
  explicit Registers(SmallVector<Lanes> placeholders)
      : placeholders(std::move(placeholders)),
        carry(this->placeholders[0].integer(1, 0)) {}

  void openScope() { scopes.emplace_back(); }
  void closeScope() { scopes.pop_back(); }
  /// Declares `name`, or with a `count` the names from `name0` up. They hold 0.
  void declare(StringRef name, uint64_t count, unsigned width);
  /// Null if there is no such register.
  Lanes *find(const Operand &operand);

  SmallVector<Lanes> placeholders;
  Lanes carry;

private:
  struct Scope {
    llvm::StringMap<Lanes> values;
    /// The count and the width of each `name<N>`.
    llvm::StringMap<std::pair<uint64_t, unsigned>> families;
  };
  std::vector<Scope> scopes{1};
};

/// After a failure, its methods go on giving values of the right types, so a
/// handler need not test each step.
class Instruction {
public:
  Instruction(const Statement &statement, Registers &registers);

  /// Removes the modifier, and says whether it was there.
  bool take(StringRef modifier);
  /// The same for the first that is one of `choices`; gives its position.
  std::optional<unsigned> takeOneOf(ArrayRef<StringRef> choices);
  /// `.rn`, `.rz`, `.rm` or `.rp`.
  std::optional<RoundingMode> takeRounding();
  /// Removes and gives the first type, or `b32` after a failure.
  DataType takeType();
  /// The same for one integer of 16 to 64 bits.
  DataType takeInteger();
  bool hasType() const;
  /// Whether its last type is a float.
  bool isOnFloats() const;

  size_t countOperands() const { return statement.operands.size(); }
  /// Operand 0 is the result. Its register must have `width` bits, or with
  /// `mayBeWider` at least as many.
  Lanes read(unsigned index, unsigned width, bool mayBeWider = false);
  /// Reads bits, where a literal is a number of `type`.
  Lanes read(unsigned index, const DataType &type, bool mayBeWider = false);
  /// Reads an operand of the form `{a, b, ...}`.
  SmallVector<Lanes> readVector(unsigned index, const DataType &type,
                                unsigned count);
  void write(Lanes value);
  /// Writes to a register that may be wider.
  void writeExtended(Lanes value, bool isSigned);
  /// Writes a result of the form `p|q`, where `q` may be left out.
  void writePair(Lanes first, Lanes second);
  Lanes readCarry() const { return registers.carry; }
  void writeCarry(Lanes carry);
  /// For an instruction that has no effect on the CPU.
  void ignoreRest();

  /// Says that this form of the instruction is not supported.
  void refuse() { fail(""); }
  void require(bool condition) {
    if (!condition)
      refuse();
  }
  /// Gives the error, which follows "the CPU back end ", or an empty string.
  std::string finish();

  StringRef opcode;
  /// Where it takes effect.
  Lanes guard;

private:
  void fail(const Twine &reason);
  const Operand &getOperand(unsigned index);
  Lanes *findRegister(const Operand &operand, unsigned width, bool mayBeWider);
  Lanes read(const Operand &operand, const DataType &type, bool mayBeWider);
  void write(const Operand &operand, Lanes value, bool mayBeWider = false,
             bool isSigned = false);

  const Statement &statement;
  Registers &registers;
  SmallVector<StringRef> modifiers;
  size_t operandsUsed = 0;
  std::string error;
};

// Each of these translates the instruction, or gives false if it is not theirs.

bool translateInteger(Instruction &in);
bool translateBits(Instruction &in);
bool translateFloat(Instruction &in);
bool translateConversion(Instruction &in);
bool translateChoice(Instruction &in);

} // namespace graft::cpu::ptx

#endif // GRAFT_CPU_PTX_INSTRUCTION_H
