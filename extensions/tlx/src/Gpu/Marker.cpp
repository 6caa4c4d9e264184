//===- Marker.cpp - Stand-ins that last through Triton's passes -----------===//

#include "Gpu/Marker.h"

#include "graft/Dialect/TT/Utils.h"
#include "graft/Dialect/TTG/Layout.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace graft::tlx {

/// No assembler takes this, so a marker that is left over cannot go unnoticed.
static constexpr StringLiteral kPrefix = "tlx stand-in ";

std::optional<Marker> Marker::read(Operation *op) {
  auto assembly = dyn_cast_if_present<tt::ElementwiseInlineAsmOp>(op);
  StringRef text = assembly ? assembly.getAsmString() : "";
  unsigned kind = 0;
  if (!text.consume_front(kPrefix) || text.consumeInteger(10, kind))
    return std::nullopt;
  auto fields = cast<DictionaryAttr>(parseAttribute(text, op->getContext()));
  return Marker{op, static_cast<MarkerKind>(kind), fields};
}

std::vector<Marker> Marker::findAll(Operation *root,
                                    std::optional<MarkerKind> kind) {
  std::vector<Marker> found;
  root->walk([&](Operation *op) {
    if (std::optional<Marker> marker = read(op);
        marker && (!kind || marker->kind == kind))
      found.push_back(*marker);
  });
  return found;
}

Value Marker::create(ImplicitLocOpBuilder &b, MarkerKind kind,
                     ValueRange operands, Type result,
                     ArrayRef<NamedAttribute> fields) {
  if (!result)
    result = b.getI32Type();
  SmallVector<Value> spread(operands);
  if (isa<RankedTensorType>(result))
    for (Value &operand : spread)
      if (!isa<RankedTensorType>(operand.getType()))
        operand = tt::SplatOp::create(b, withElement(result, operand.getType()),
                                      operand);
  std::string text;
  llvm::raw_string_ostream(text)
      << kPrefix << static_cast<unsigned>(kind) << b.getDictionaryAttr(fields);
  return tt::ElementwiseInlineAsmOp::create(b, result, text, "", /*pure=*/false,
                                            /*packed_element=*/1, spread)
      .getResult()[0];
}

Value Marker::getScalar(ImplicitLocOpBuilder &b, unsigned operand) const {
  Value block = skipConversions(op->getOperand(operand));
  if (auto splat = block.getDefiningOp<tt::SplatOp>())
    return splat.getSrc();
  if (auto constant = dyn_cast_if_present<TypedAttr>(getUniformConstant(block)))
    return arith::ConstantOp::create(b, constant);
  return {};
}

Place Place::read(Attribute attribute) {
  ArrayRef<Attribute> items = cast<ArrayAttr>(attribute).getValue();
  Place place{cast<ViewType>(cast<TypeAttr>(items.front()).getValue()), {}};
  for (Attribute item : items.drop_front()) {
    auto numbers = cast<DenseI64ArrayAttr>(item);
    place.choices.push_back({numbers[0], numbers[1], numbers[2]});
  }
  return place;
}

Attribute Place::getAttribute() const {
  Builder b(view.getContext());
  SmallVector<Attribute> items = {TypeAttr::get(view)};
  for (auto [root, row, column] : choices)
    items.push_back(b.getDenseI64ArrayAttr({root, row, column}));
  return b.getArrayAttr(items);
}

Value skipConversions(Value value) {
  while (value.getDefiningOp() && ttg::isConvertLayout(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

} // namespace graft::tlx
