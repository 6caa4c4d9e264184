//===- Aliases.cpp - Expands attribute and type aliases in IR text --------===//

#include "RawOp.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace graft;

/// Aliases can refer to each other, so expansion alone could be exponential.
static constexpr size_t kMaxExpandedBytes = size_t(1) << 30;

/// The length of the string literal, comment, `#name`, `!name` or single
/// character at the front of `text`.
static size_t tokenLength(StringRef text) {
  if (text.starts_with("//"))
    return text.size();
  size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"')
      end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (text[0] == '#' || text[0] == '!')
    while (end < text.size() &&
           (llvm::isAlnum(text[end]) || StringRef("_.$").contains(text[end])))
      ++end;
  return end;
}

FailureOr<std::string> bridge::expandAliases(StringRef text,
                                             MLIRContext &context) {
  llvm::StringMap<std::string> aliases;
  std::string output;
  size_t expandedBytes = 0;
  int depth = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    std::string *sink = &output;
    auto [name, value] = line.split(" = ");
    if ((line.starts_with("#") || line.starts_with("!")) &&
        tokenLength(name) == name.size() && !value.starts_with("loc(")) {
      sink = &aliases[name];
      line = value.rtrim();
    }
    while (!line.empty()) {
      StringRef token = line.take_front(tokenLength(line));
      line = line.drop_front(token.size());
      depth += StringRef("({[").contains(token[0]);
      depth -= StringRef(")}]").contains(token[0]);
      auto alias = token.size() > 1 ? aliases.find(token) : aliases.end();
      if (alias != aliases.end() && &alias->second != sink)
        token = alias->second;
      expandedBytes += token.size();
      if (depth > kMaxNesting || expandedBytes > kMaxExpandedBytes)
        return emitError(UnknownLoc::get(&context))
               << "the IR is past the limits of " << kMaxNesting
               << " levels of nesting and 1 GiB";
      *sink += token;
    }
    output += '\n';
  }
  return output;
}
