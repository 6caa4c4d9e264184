//===- Parser.cpp - Reads the text of inline PTX --------------------------===//

#include "Ptx/Parser.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"

using llvm::StringRef;

namespace graft::cpu::ptx {

constexpr unsigned kMaxNesting = 64;
constexpr size_t kMaxQuotedLetters = 40;

static bool isWordLetter(char letter) {
  return llvm::isAlnum(letter) || StringRef("_$%.").contains(letter);
}

namespace {
class Parser {
public:
  explicit Parser(StringRef text) : rest(text) {}

  llvm::Expected<std::vector<Statement>> run() {
    for (skipBlanks(); !rest.empty() && error.empty(); skipBlanks()) {
      start = rest;
      readStatement();
      if (statements.size() > kMaxStatements)
        fail("runs at most " + llvm::Twine(kMaxStatements) +
             " statements of PTX in one piece");
    }
    if (openBraces != 0)
      fail("finds a '{' in this PTX that is never closed");
    if (!error.empty())
      return llvm::createStringError(error);
    return std::move(statements);
  }

private:
  using Kind = Operand::Kind;

  void fail(const llvm::Twine &message) {
    if (error.empty())
      error = message.str();
    rest = {};
  }

  void failToRead() {
    StringRef shown = start.take_until([](char c) { return c == ';'; });
    shown = shown.split('\n').first.take_front(kMaxQuotedLetters).rtrim();
    fail("cannot read the PTX '" + shown + "'");
  }

  void skipBlanks() {
    while (true) {
      rest = rest.ltrim();
      if (rest.starts_with("//"))
        rest = rest.split('\n').second;
      else if (rest.consume_front("/*"))
        rest = rest.split("*/").second;
      else
        return;
    }
  }

  bool accept(StringRef sign) {
    skipBlanks();
    return rest.consume_front(sign);
  }

  void expect(StringRef sign) {
    if (!accept(sign))
      failToRead();
  }

  /// A modifier may have `::` in it, and a label LLVM's `${:uid}`.
  StringRef readWord() {
    skipBlanks();
    StringRef from = rest;
    while (rest.consume_front("::") || rest.consume_front("${:uid}") ||
           (!rest.empty() && isWordLetter(rest.front()) &&
            rest.consume_front(rest.take_front())))
      ;
    if (from.size() == rest.size())
      failToRead();
    return from.drop_back(rest.size());
  }

  void readStatement() {
    if (accept(";"))
      return;
    Statement statement;
    if (accept("{")) {
      if (++openBraces > kMaxNesting)
        return fail("runs PTX that nests at most 64 braces");
      statement.kind = Statement::Kind::Open;
    } else if (accept("}")) {
      if (openBraces-- == 0)
        return failToRead();
      statement.kind = Statement::Kind::Close;
    } else {
      if (accept("@"))
        statement.guard = readTerm();
      statement.word = readWord();
      // A label means nothing without a branch, which is refused by name.
      if (accept(":"))
        return;
      if (statement.word == ".pragma") {
        rest = rest.split(';').second;
        return;
      }
      if (statement.word.starts_with(".reg"))
        readDeclaration(statement);
      else if (statement.word.starts_with("."))
        return fail("cannot run the PTX directive '" + statement.word + "'");
      else
        readOperands(statement);
    }
    statements.push_back(std::move(statement));
  }

  void readDeclaration(Statement &statement) {
    statement.kind = Statement::Kind::Declaration;
    statement.word.consume_front(".reg");
    if (statement.word.empty())
      statement.word = readWord();
    statement.word.consume_front(".");
    if (statement.word.starts_with("v"))
      return fail("cannot run PTX that declares a vector register");
    do {
      Operand &name = statement.operands.emplace_back();
      name.text = readWord();
      if (accept("<")) {
        name.bits = readNumber().bits;
        expect(">");
      }
    } while (accept(","));
    expect(";");
  }

  void readOperands(Statement &statement) {
    if (accept(";"))
      return;
    do
      statement.operands.push_back(readOperand());
    while (accept(","));
    expect(";");
  }

  Operand readOperand() {
    Operand operand;
    if (accept("[")) {
      operand.kind = Kind::Address;
      std::tie(operand.text, rest) = rest.split(']');
    } else if (accept("{")) {
      operand.kind = Kind::Vector;
      operand.text = "{...}";
      do
        operand.elements.push_back(readExpression());
      while (accept(","));
      expect("}");
    } else {
      operand = readExpression();
      if (accept("|"))
        return {Kind::Pair, "p|q", 0, false, {operand, readTerm()}};
    }
    return operand;
  }

  /// Takes C's operators on integers, which libraries use for `lop3`'s table.
  Operand readExpression(size_t level = 0) {
    static constexpr StringRef kLevels[][3] = {{"|"},        {"^"},      {"&"},
                                               {"<<", ">>"}, {"+", "-"}, {"*"}};
    if (level == std::size(kLevels))
      return readTerm();
    Operand left = readExpression(level + 1);
    while (left.kind == Kind::Integer && error.empty()) {
      const StringRef *sign = llvm::find_if(
          kLevels[level], [&](StringRef s) { return !s.empty() && accept(s); });
      if (sign == std::end(kLevels[level]))
        break;
      Operand right = readExpression(level + 1);
      if (right.kind != Kind::Integer)
        failToRead();
      uint64_t x = left.bits, y = right.bits;
      left.bits = llvm::StringSwitch<uint64_t>(*sign)
                      .Case("|", x | y)
                      .Case("^", x ^ y)
                      .Case("&", x & y)
                      .Case("<<", x << y % 64)
                      .Case(">>", static_cast<int64_t>(x) >> y % 64)
                      .Case("+", x + y)
                      .Case("-", x - y)
                      .Default(x * y);
    }
    return left;
  }

  Operand readTerm() {
    Operand term;
    if (++depth > kMaxNesting) {
      fail("runs PTX that nests at most 64 operators");
    } else if (accept("(")) {
      term = readExpression();
      expect(")");
    } else if (accept("+")) {
      term = readTerm();
    } else if (accept("-")) {
      term = readTerm();
      if (term.kind == Kind::Integer)
        term.bits = -term.bits;
      else if (term.kind == Kind::Single || term.kind == Kind::Double)
        term.bits ^= uint64_t(1) << (term.kind == Kind::Single ? 31 : 63);
      else
        failToRead();
    } else if (accept("~")) {
      term = readTerm();
      term.bits = ~term.bits;
      if (term.kind != Kind::Integer)
        failToRead();
    } else if (accept("!")) {
      term = readTerm();
      term.isNegated = !term.isNegated;
    } else {
      term = readAtom();
    }
    --depth;
    return term;
  }

  Operand readAtom() {
    StringRef from = rest, after = rest.substr(1);
    if (!rest.empty() && (llvm::isDigit(rest.front()) || rest.front() == '.'))
      return readNumber();
    Operand atom;
    bool isBraced = after.consume_front("{");
    if (rest.starts_with("$") && !after.consumeInteger(10, atom.bits) &&
        (!isBraced || after.consume_front("}"))) {
      rest = after;
      atom.kind = Kind::Placeholder;
      atom.text = from.drop_back(rest.size());
      return atom;
    }
    atom.kind = Kind::Name;
    atom.text = readWord();
    return atom;
  }

  Operand readNumber() {
    Operand number;
    StringRef word = readWord();
    bool isHex = word.size() > 1 && StringRef("xXfFdD").contains(word[1]);
    if (!isHex && word.ends_with_insensitive("e") &&
        (rest.consume_front("-") || rest.consume_front("+")))
      word = StringRef(word.data(), word.size() + 1 + readWord().size());
    number.text = word;
    bool isBad;
    if (word.consume_front_insensitive("0f")) {
      number.kind = Kind::Single;
      isBad = word.size() != 8 || word.getAsInteger(16, number.bits);
    } else if (word.consume_front_insensitive("0d")) {
      number.kind = Kind::Double;
      isBad = word.size() != 16 || word.getAsInteger(16, number.bits);
    } else if (!isHex && word.find_first_of(".eE") != StringRef::npos) {
      double value = 0;
      isBad = word.getAsDouble(value);
      number.kind = Kind::Double;
      number.bits = llvm::bit_cast<uint64_t>(value);
    } else {
      word.consume_back("U");
      isBad = word.getAsInteger(0, number.bits);
    }
    if (isBad)
      failToRead();
    return number;
  }

  StringRef rest;
  /// The text from the current statement on.
  StringRef start;
  unsigned openBraces = 0;
  unsigned depth = 0;
  std::vector<Statement> statements;
  std::string error;
};
} // namespace

llvm::Expected<std::vector<Statement>> parse(StringRef text) {
  return Parser(text).run();
}

} // namespace graft::cpu::ptx
