//===- Program.cpp - Translates one piece of inline PTX -------------------===//

#include "Ptx/Program.h"

#include "Ptx/Instruction.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace graft::cpu::ptx {

/// Fences, hints and `trap`, which compute nothing.
static bool translateEffect(Instruction &in) {
  ImplicitLocOpBuilder &b = *in.guard.builder;
  bool isWholeBarrier = (in.opcode == "bar" || in.opcode == "barrier") &&
                        in.countOperands() == 1 && in.take("sync");
  if (in.opcode == "trap") {
    tt::AssertOp::create(b, (~in.guard).value, "the PTX instruction trap");
  } else if (isWholeBarrier || in.opcode == "fence" || in.opcode == "membar") {
    tt::BarrierOp::create(b);
    in.ignoreRest();
  } else if (llvm::is_contained({"griddepcontrol", "nanosleep", "prefetch",
                                 "prefetchu", "applypriority"},
                                in.opcode) ||
             (in.opcode == "cp" && in.take("prefetch"))) {
    in.ignoreRest();
  } else {
    return false;
  }
  return true;
}

static llvm::Error run(const Statement &statement, Registers &registers) {
  switch (statement.kind) {
  case Statement::Kind::Open:
    registers.openScope();
    break;
  case Statement::Kind::Close:
    registers.closeScope();
    break;
  case Statement::Kind::Declaration: {
    std::optional<DataType> type = DataType::parse(statement.word);
    if (!type)
      return llvm::createStringError("has no PTX registers of the type '." +
                                     statement.word + "'");
    for (const Operand &name : statement.operands)
      registers.declare(name.text, name.bits, type->getTotalWidth());
    break;
  }
  case Statement::Kind::Instruction: {
    Instruction in(statement, registers);
    in.require(translateInteger(in) || translateBits(in) ||
               translateFloat(in) || translateConversion(in) ||
               translateChoice(in) || translateEffect(in));
    if (std::string error = in.finish(); !error.empty())
      return llvm::createStringError(error);
  }
  }
  return llvm::Error::success();
}

/// The bits of the register that a constraint asks for, or 0 if it is unknown.
static unsigned getRegisterWidth(StringRef letter, Lanes value) {
  return llvm::StringSwitch<unsigned>(letter)
      .Case("b", 1)
      .Cases({"c", "h"}, 16)
      .Cases({"r", "f"}, 32)
      .Cases({"l", "d"}, 64)
      .Cases({"n", "i"}, value.width())
      .Default(0);
}

/// The first value of each `$N`.
static llvm::Expected<SmallVector<Lanes>>
bindPlaceholders(ArrayRef<StringRef> constraints, ArrayRef<Lanes> inputs,
                 ArrayRef<Lanes> outputs) {
  size_t written = llvm::count_if(
      constraints, [](StringRef each) { return each.starts_with("="); });
  if (written != outputs.size() ||
      constraints.size() - written != inputs.size())
    return llvm::createStringError(
        "needs constraints for %zu results and %zu operands of this inline "
        "assembly, not for %zu and %zu",
        outputs.size(), inputs.size(), written, constraints.size() - written);
  SmallVector<Lanes> placeholders;
  for (auto [constraint, value] :
       llvm::zip(constraints, llvm::concat<const Lanes>(outputs, inputs))) {
    StringRef letter = constraint.ltrim("=&");
    size_t tied;
    bool isTied = !letter.getAsInteger(10, tied) &&
                  tied < std::min(placeholders.size(), outputs.size());
    unsigned width =
        isTied ? placeholders[tied].width() : getRegisterWidth(letter, value);
    bool isForFloats = letter == "f" || letter == "d";
    if (width < value.width() || (isForFloats && width != value.width()))
      return llvm::createStringError(
          "cannot hold a value of " + Twine(value.width()) +
          " bits under the inline assembly constraint '" + constraint + "'");
    placeholders.push_back(value.bits().resize(width));
    if (isTied)
      placeholders[tied] = placeholders.back();
  }
  return placeholders;
}

llvm::Error translate(StringRef text, StringRef constraintText,
                      ArrayRef<Lanes> inputs, MutableArrayRef<Lanes> outputs) {
  SmallVector<StringRef> constraints;
  for (StringRef constraint : llvm::split(constraintText, ','))
    if (constraint = constraint.trim();
        !constraint.empty() && !constraint.starts_with("~"))
      constraints.push_back(constraint);
  if (llvm::any_of(constraints, [](StringRef each) {
        return llvm::is_contained({"v", "s", "a"}, each.ltrim("=&"));
      }))
    return llvm::createStringError("cannot run the AMD instruction '" +
                                   llvm::getToken(text, " \t\n;").first +
                                   "'; of inline assembly it runs only PTX");

  llvm::Expected<std::vector<Statement>> statements = parse(text);
  if (!statements)
    return statements.takeError();
  llvm::Expected<SmallVector<Lanes>> placeholders =
      bindPlaceholders(constraints, inputs, outputs);
  if (!placeholders)
    return placeholders.takeError();
  Registers registers(*placeholders);
  for (const Statement &statement : *statements)
    if (llvm::Error error = run(statement, registers))
      return error;
  for (auto [output, held] : llvm::zip(outputs, registers.placeholders))
    output = held.resize(output.width()).as(output.element());
  return llvm::Error::success();
}

} // namespace graft::cpu::ptx
