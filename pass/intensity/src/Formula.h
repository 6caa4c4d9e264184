//===- Formula.h - Integer expressions that Python evaluates at launch ----===//

#ifndef GRAFT_INTENSITY_FORMULA_H
#define GRAFT_INTENSITY_FORMULA_H

#include "llvm/Support/JSON.h"

#include <map>

namespace graft::intensity {

/// The position of an expression in its Formulas.
using Node = unsigned;

/// A pool of expressions without duplicates, over integers that do not
/// overflow. `_evaluate.py` defines each op.
class Formulas {
public:
  Node constant(int64_t value) { return leaf("const", value); }
  Node leaf(llvm::StringRef op, int64_t value);
  /// A value that depends on data. So is every expression that holds it.
  Node unknown() { return leaf("unknown", 0); }
  /// A new variable that runs from 0 to below `extent`.
  Node variable(llvm::StringRef name, Node extent);
  Node make(llvm::StringRef op, llvm::ArrayRef<Node> operands);
  Node sum(Node variable, Node body);

  Node add(Node a, Node b) { return make("add", {a, b}); }
  Node sub(Node a, Node b) { return add(a, mul(constant(-1), b)); }
  Node mul(Node a, Node b) { return make("mul", {a, b}); }
  Node negate(Node flag) { return make("eq", {flag, constant(0)}); }

  Node getExtent(Node variable) const { return entries[variable].operands[0]; }
  std::optional<int64_t> getConstant(Node node) const;
  unsigned getDepth(Node node) const { return entries[node].depth; }
  bool isUnknown(Node node) const { return entries[node].op == "unknown"; }
  bool uses(Node node, Node variable) const {
    return llvm::is_contained(entries[node].variables, variable);
  }

  /// `[[op, payload, operand...], ...]`, operands first.
  llvm::json::Array toJson() const;

private:
  struct Entry {
    std::string op;
    std::string payload;
    std::vector<Node> operands;
    /// Those that are not summed over.
    llvm::SmallVector<Node, 4> variables = {};
    unsigned depth = 0;
  };

  Node intern(Entry entry);

  std::vector<Entry> entries;
  std::map<std::tuple<std::string, std::string, std::vector<Node>>, Node> known;
};

} // namespace graft::intensity

#endif // GRAFT_INTENSITY_FORMULA_H
