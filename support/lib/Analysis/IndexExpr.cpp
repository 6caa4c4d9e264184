//===- IndexExpr.cpp - Polynomials over lanes, scalars and trips ----------===//

#include "graft/Analysis/IndexExpr.h"

#include "graft/Dialect/TT/Dialect.h"

using namespace mlir;

namespace graft {

View View::of(Value value) {
  View view{value, {}};
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (auto [dim, extent] : llvm::enumerate(type.getShape()))
      view.dims.push_back(extent == 1 ? -1 : static_cast<int>(dim));
  return view;
}

bool Atom::variesAlong(unsigned dim) const {
  if (kind == Kind::Lane)
    return id == dim;
  return llvm::is_contained(view.dims, static_cast<int>(dim));
}

bool Atom::isInvariantIn(Operation *loop) const {
  if (kind == Kind::Lane)
    return true;
  Value value = view.value;
  return !loop->isAncestor(value.getParentBlock()->getParentOp());
}

bool Atom::operator==(const Atom &other) const {
  return kind == other.kind && id == other.id && view == other.view;
}

bool Atom::operator<(const Atom &other) const {
  return std::tie(kind, id, view.dims) <
         std::tie(other.kind, other.id, other.view.dims);
}

IndexExpr::IndexExpr(int64_t constant) {
  if (constant != 0)
    terms.push_back({constant, {}});
}

IndexExpr::IndexExpr(const Atom &atom) { terms.push_back({1, {atom}}); }

void IndexExpr::normalize() {
  llvm::sort(terms, [](const Term &a, const Term &b) {
    if (a.factors.empty() != b.factors.empty())
      return b.factors.empty();
    return a.factors < b.factors;
  });
  SmallVector<Term, 0> merged;
  for (Term &term : terms) {
    if (!merged.empty() && merged.back().factors == term.factors)
      llvm::AddOverflow(merged.back().coefficient, term.coefficient,
                        merged.back().coefficient);
    else
      merged.push_back(std::move(term));
  }
  llvm::erase_if(merged, [](const Term &t) { return t.coefficient == 0; });
  terms = std::move(merged);
}

std::optional<int64_t> IndexExpr::getConstant() const {
  if (terms.empty())
    return 0;
  if (terms.front().factors.empty())
    return terms.front().coefficient;
  return std::nullopt;
}

const Atom *IndexExpr::getAtom() const {
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1)
    return nullptr;
  return &terms[0].factors.front();
}

bool IndexExpr::contains(function_ref<bool(const Atom &)> predicate) const {
  return llvm::any_of(terms, [&](const Term &term) {
    return llvm::any_of(term.factors, predicate);
  });
}

bool IndexExpr::variesAlong(unsigned dim) const {
  return contains([&](const Atom &atom) { return atom.variesAlong(dim); });
}

bool IndexExpr::isInvariantIn(Operation *loop) const {
  return !contains([&](const Atom &atom) { return !atom.isInvariantIn(loop); });
}

std::optional<IndexExpr> IndexExpr::getCoefficient(const Atom &atom) const {
  IndexExpr result;
  for (Term term : terms) {
    auto power = llvm::count(term.factors, atom);
    if (power > 1)
      return std::nullopt;
    if (power == 1) {
      llvm::erase(term.factors, atom);
      result.terms.push_back(std::move(term));
    }
  }
  result.normalize();
  return result;
}

std::optional<IndexExpr> IndexExpr::getStride(unsigned dim) const {
  if (contains([&](const Atom &atom) {
        return atom.kind == Atom::Kind::Element && atom.variesAlong(dim);
      }))
    return std::nullopt;
  return getCoefficient(Atom::lane(dim));
}

IndexExpr
IndexExpr::substitute(function_ref<IndexExpr(const Atom &)> map) const {
  IndexExpr result;
  for (const Term &term : terms) {
    IndexExpr product(term.coefficient);
    for (const Atom &atom : term.factors)
      product = product * map(atom);
    llvm::append_range(result.terms, product.terms);
  }
  result.normalize();
  return result;
}

IndexExpr IndexExpr::substitute(const Atom &atom,
                                const IndexExpr &replacement) const {
  return substitute([&](const Atom &other) {
    return other == atom ? replacement : IndexExpr(other);
  });
}

std::optional<std::pair<IndexExpr, IndexExpr>>
IndexExpr::getExtremes(ArrayRef<int64_t> shape) const {
  IndexExpr least = *this;
  IndexExpr greatest = *this;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    std::optional<IndexExpr> stride = getStride(dim);
    std::optional<int64_t> step = stride ? stride->getConstant() : std::nullopt;
    if (!step)
      return std::nullopt;
    least = least.substitute(Atom::lane(dim), *step < 0 ? extent - 1 : 0);
    greatest = greatest.substitute(Atom::lane(dim), *step < 0 ? 0 : extent - 1);
  }
  return std::pair(least, greatest);
}

IndexExpr IndexExpr::operator+(const IndexExpr &other) const {
  IndexExpr result = *this;
  llvm::append_range(result.terms, other.terms);
  result.normalize();
  return result;
}

IndexExpr IndexExpr::operator-(const IndexExpr &other) const {
  return *this + other * -1;
}

IndexExpr IndexExpr::operator*(const IndexExpr &other) const {
  IndexExpr result;
  for (const Term &a : terms) {
    for (const Term &b : other.terms) {
      Term product = a;
      llvm::MulOverflow(a.coefficient, b.coefficient, product.coefficient);
      llvm::append_range(product.factors, b.factors);
      llvm::sort(product.factors);
      result.terms.push_back(std::move(product));
    }
  }
  result.normalize();
  return result;
}

static void printAtom(raw_ostream &os, const Atom &atom) {
  if (atom.kind == Atom::Kind::Lane) {
    os << "lane" << atom.id;
    return;
  }
  Value value = atom.view.value;
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *parent = value.getParentBlock()->getParentOp();
  if (atom.kind == Atom::Kind::Trip)
    os << "trip" << atom.id;
  else if (auto pid = value.getDefiningOp<triton::GetProgramIdOp>())
    os << "pid" << static_cast<int>(pid.getAxis());
  else if (argument && isa<triton::FuncOp>(parent))
    os << "arg" << argument.getArgNumber();
  else
    os << (argument ? parent : value.getDefiningOp())->getName().stripDialect()
       << atom.id;
  if (atom.kind != Atom::Kind::Element)
    return;
  os << "[";
  llvm::interleaveComma(atom.view.dims, os, [&](int dim) {
    if (dim < 0)
      os << 0;
    else
      os << "lane" << dim;
  });
  os << "]";
}

void IndexExpr::print(raw_ostream &os) const {
  if (terms.empty())
    os << 0;
  for (auto [position, term] : llvm::enumerate(terms)) {
    if (term.coefficient < 0)
      os << (position ? " - " : "-");
    else if (position)
      os << " + ";
    uint64_t magnitude = llvm::AbsoluteValue(term.coefficient);
    llvm::ListSeparator times("*");
    if (magnitude != 1 || term.factors.empty())
      os << times << magnitude;
    for (const Atom &atom : term.factors)
      printAtom(os << times, atom);
  }
}

} // namespace graft
