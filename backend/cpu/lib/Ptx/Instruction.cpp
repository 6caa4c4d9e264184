//===- Instruction.cpp - One instruction while it is translated -----------===//

#include "Ptx/Instruction.h"

namespace graft::cpu::ptx {

using Kind = Operand::Kind;

void Registers::declare(StringRef name, uint64_t count, unsigned width) {
  if (count)
    scopes.back().families[name] = {count, width};
  else
    scopes.back().values[name] = carry.integer(width, 0);
}

Lanes *Registers::find(const Operand &operand) {
  if (operand.kind == Kind::Placeholder)
    return operand.bits < placeholders.size() ? &placeholders[operand.bits]
                                              : nullptr;
  if (operand.kind != Kind::Name)
    return nullptr;
  StringRef name = operand.text, stem = name.rtrim("0123456789");
  for (Scope &scope : llvm::reverse(scopes)) {
    if (auto known = scope.values.find(name); known != scope.values.end())
      return &known->second;
    auto [count, width] = scope.families.lookup(stem);
    uint64_t number;
    if (!name.substr(stem.size()).getAsInteger(10, number) && number < count)
      return &(scope.values[name] = carry.integer(width, 0));
  }
  return nullptr;
}

Instruction::Instruction(const Statement &statement, Registers &registers)
    : guard(registers.carry.integer(1, 1)), statement(statement),
      registers(registers) {
  statement.word.split(modifiers, '.');
  opcode = modifiers.front();
  modifiers.erase(modifiers.begin());
  if (statement.guard)
    guard = read(*statement.guard, *DataType::parse("pred"), false);
}

void Instruction::fail(const Twine &reason) {
  if (error.empty())
    error = ("cannot run the PTX instruction '" + statement.word + "'" + reason)
                .str();
}

std::string Instruction::finish() {
  require(modifiers.empty());
  if (operandsUsed < countOperands())
    fail(": it has too many operands");
  return error;
}

void Instruction::ignoreRest() {
  modifiers.clear();
  operandsUsed = countOperands();
}

bool Instruction::take(StringRef modifier) {
  return takeOneOf(modifier).has_value();
}

std::optional<unsigned> Instruction::takeOneOf(ArrayRef<StringRef> choices) {
  for (StringRef &modifier : modifiers) {
    if (const auto *found = llvm::find(choices, modifier);
        found != choices.end()) {
      modifiers.erase(&modifier);
      return found - choices.begin();
    }
  }
  return std::nullopt;
}

std::optional<RoundingMode> Instruction::takeRounding() {
  if (std::optional<unsigned> mode = takeOneOf({"rn", "rz", "rm", "rp"}))
    return static_cast<RoundingMode>(*mode);
  return std::nullopt;
}

DataType Instruction::takeType() {
  for (StringRef &modifier : modifiers) {
    if (std::optional<DataType> type = DataType::parse(modifier)) {
      modifiers.erase(&modifier);
      return *type;
    }
  }
  refuse();
  return {};
}

DataType Instruction::takeInteger() {
  DataType type = takeType();
  if (!type.isFloat() && type.count == 1 && type.width >= 16)
    return type;
  refuse();
  return {};
}

bool Instruction::hasType() const {
  return llvm::any_of(modifiers, DataType::parse);
}

bool Instruction::isOnFloats() const {
  std::optional<DataType> last =
      modifiers.empty() ? std::nullopt : DataType::parse(modifiers.back());
  return last && last->isFloat();
}

const Operand &Instruction::getOperand(unsigned index) {
  static const Operand missing;
  operandsUsed = std::max<size_t>(operandsUsed, index + 1);
  if (index < countOperands())
    return statement.operands[index];
  fail(": it has too few operands");
  return missing;
}

Lanes *Instruction::findRegister(const Operand &operand, unsigned width,
                                 bool mayBeWider) {
  Lanes *held = registers.find(operand);
  if (!held)
    fail(": '" + operand.text +
         "' is neither a register that it declares nor one of its operands");
  else if (held->width() == width || (mayBeWider && held->width() > width))
    return held;
  else
    fail(": '" + operand.text + "' has " + Twine(held->width()) +
         " bits, not " + Twine(width));
  return nullptr;
}

Lanes Instruction::read(const Operand &operand, const DataType &type,
                        bool mayBeWider) {
  unsigned width = type.getTotalWidth();
  Lanes value = guard.integer(width, 0);
  if (operand.kind == Kind::Integer) {
    if (type.isFloat())
      fail(": '" + operand.text + "' is an integer, not a float");
    value = value.like(width == 1 ? operand.bits != 0 : operand.bits);
  } else if (operand.kind == Kind::Single || operand.kind == Kind::Double) {
    value = guard.integer(operand.kind == Kind::Single ? 32 : 64, operand.bits);
    if (width < 32 || type.count > 1 || type.isNumericInteger())
      fail(": it cannot take the number '" + operand.text + "'");
    else
      value = value.asReal().toReal(width).bits();
  } else if (operand.kind == Kind::Vector) {
    size_t count = operand.elements.size();
    if ((count == 1 || count == 2 || count == 4) && width / count >= 8) {
      DataType part;
      part.width = width / count;
      value = concatenate(
          llvm::map_to_vector(operand.elements, [&](const Operand &element) {
            return read(element, part, false);
          }));
    } else {
      refuse();
    }
  } else if (Lanes *held = findRegister(operand, width, mayBeWider)) {
    value = *held;
  }
  require(!operand.isNegated || width == 1);
  return operand.isNegated ? ~value.resize(width) : value.resize(width);
}

Lanes Instruction::read(unsigned index, const DataType &type, bool mayBeWider) {
  return read(getOperand(index), type, mayBeWider);
}

Lanes Instruction::read(unsigned index, unsigned width, bool mayBeWider) {
  DataType type;
  type.width = width;
  return read(index, type, mayBeWider);
}

SmallVector<Lanes> Instruction::readVector(unsigned index, const DataType &type,
                                           unsigned count) {
  std::vector<Operand> elements = getOperand(index).elements;
  require(elements.size() == count);
  elements.resize(count);
  return llvm::map_to_vector(elements, [&](const Operand &element) {
    return read(element, type, false);
  });
}

void Instruction::write(const Operand &operand, Lanes value, bool mayBeWider,
                        bool isSigned) {
  if (operand.text == "_")
    return;
  require(!operand.isNegated);
  if (operand.kind == Kind::Vector) {
    size_t count = operand.elements.size();
    if ((count != 1 && count != 2 && count != 4) || value.width() / count < 8)
      return refuse();
    for (auto [element, part] :
         llvm::zip(operand.elements, divide(value, count)))
      write(element, part);
  } else if (Lanes *held = findRegister(operand, value.width(), mayBeWider)) {
    *held = guard.choose(value.resize(held->width(), isSigned), *held);
  }
}

void Instruction::write(Lanes value) { write(getOperand(0), value); }

void Instruction::writeExtended(Lanes value, bool isSigned) {
  write(getOperand(0), value, /*mayBeWider=*/true, isSigned);
}

void Instruction::writePair(Lanes first, Lanes second) {
  const Operand &result = getOperand(0);
  if (result.kind != Kind::Pair)
    return write(result, first);
  write(result.elements[0], first);
  write(result.elements[1], second);
}

void Instruction::writeCarry(Lanes carry) {
  registers.carry = guard.choose(carry, registers.carry);
}

} // namespace graft::cpu::ptx
