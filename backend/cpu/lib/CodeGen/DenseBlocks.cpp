//===- DenseBlocks.cpp - Blocks as arrays, for code outside the kernel ----===//

#include "CodeGen/DenseBlocks.h"

namespace graft::cpu {

/// Emits a loop that sets each vector of `to`, a buffer for `block`.
static void fill(Kernel &k, Value block, const Buffer &to,
                 function_ref<Reg(LaneEvaluator &, const Point &)> get) {
  Frame frame(k, getShape(block), k.machine.vectorBytes / 2);
  frame.forEachStep([&](const Point &point) {
    LaneEvaluator lanes(k, frame.width);
    lanes.write(to, point, k.b.spread(get(lanes, point), frame.width));
  });
}

std::optional<Buffer> DenseBlocks::findDense(Value block) const {
  if (!k.plan.isStored(block))
    return std::nullopt;
  const Buffer &buffer = k.values.buffers.at(block);
  ArrayRef<int64_t> shape = getShape(block);
  if (shape.size() >= 2 && buffer.strides[shape.size() - 2] != shape.back())
    return std::nullopt;
  return buffer;
}

Buffer DenseBlocks::allocate(Value value) {
  return temporaries.emplace_back(
      k.scratch.allocate(getElementTypeOrSelf(value), getShape(value)));
}

Reg DenseBlocks::passIn(Value value) {
  std::optional<Buffer> buffer = findDense(value);
  if (!buffer) {
    buffer = allocate(value);
    if (isBlock(value))
      fill(k, value, *buffer, [&](LaneEvaluator &lanes, const Point &point) {
        return lanes.get(value, point);
      });
    else
      LaneEvaluator(k).write(*buffer, {}, k.values.scalars.at(value));
  }
  return k.runtime.getAddress(*buffer, k.b.index(0));
}

Reg DenseBlocks::passOut(Value block) {
  std::optional<Buffer> buffer = findDense(block);
  if (!buffer)
    buffer = results.emplace_back(block, allocate(block)).second;
  return k.runtime.getAddress(*buffer, k.b.index(0));
}

void DenseBlocks::finish() {
  for (const auto &[block, buffer] : results)
    fill(k, block, k.values.buffers.at(block),
         [from = &buffer](LaneEvaluator &lanes, const Point &point) {
           return lanes.read(*from, point);
         });
  for (const Buffer &buffer : temporaries)
    k.scratch.release(buffer);
}

} // namespace graft::cpu
