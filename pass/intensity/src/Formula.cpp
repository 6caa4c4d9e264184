//===- Formula.cpp - Integer expressions that Python evaluates at launch --===//

#include "Formula.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace llvm;
using namespace graft::intensity;

Node Formulas::intern(Entry entry) {
  auto [position, isNew] = known.try_emplace(
      std::tuple(entry.op, entry.payload, entry.operands), entries.size());
  if (!isNew)
    return position->second;
  for (Node operand : entry.operands)
    entry.depth = std::max(entry.depth, entries[operand].depth + 1);
  if (entry.op == "var")
    entry.variables = {position->second};
  else
    for (Node operand : entry.operands)
      for (Node variable : entries[operand].variables)
        if (!is_contained(entry.variables, variable))
          entry.variables.push_back(variable);
  if (entry.op == "sum")
    erase(entry.variables, entry.operands[0]);
  entries.push_back(std::move(entry));
  return position->second;
}

Node Formulas::leaf(StringRef op, int64_t value) {
  return intern({op.str(), std::to_string(value), {}});
}

Node Formulas::variable(StringRef name, Node extent) {
  return intern({"var", name.str(), {extent}});
}

Node Formulas::sum(Node variable, Node body) {
  return make("sum", {variable, getExtent(variable), body});
}

std::optional<int64_t> Formulas::getConstant(Node node) const {
  if (entries[node].op != "const")
    return std::nullopt;
  return std::stoll(entries[node].payload);
}

Node Formulas::make(StringRef op, ArrayRef<Node> operands) {
  if (any_of(operands, [&](Node node) { return isUnknown(node); }))
    return unknown();
  std::optional<int64_t> a = getConstant(operands.front());
  std::optional<int64_t> b = getConstant(operands.back());
  if (op == "add" || op == "mul") {
    if (a && b)
      if (auto result = op == "add" ? checkedAdd(*a, *b) : checkedMul(*a, *b))
        return constant(*result);
    if (a == (op == "mul"))
      return operands[1];
    if (b == (op == "mul"))
      return operands[0];
  }
  if ((op == "min" || op == "max") && a && b)
    return constant(op == "min" ? std::min(*a, *b) : std::max(*a, *b));
  if (op == "floordiv" && a && b > 0)
    return constant(divideFloorSigned(*a, *b));
  if (op == "floordiv" && b == 1)
    return operands[0];
  return intern({op.str(), "", operands.vec()});
}

json::Array Formulas::toJson() const {
  json::Array nodes;
  for (const Entry &entry : entries) {
    json::Array node{entry.op, entry.payload};
    for (Node operand : entry.operands)
      node.push_back(operand);
    nodes.push_back(std::move(node));
  }
  return nodes;
}
