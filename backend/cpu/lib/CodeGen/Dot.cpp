//===- Dot.cpp - Dots in the kernel's own code ----------------------------===//

#include "CodeGen/Ops.h"
#include "CodeGen/Prefetch.h"

namespace graft::cpu {

/// A right operand up to this size stays in the first-level cache as a whole.
constexpr int64_t kMaxResidentBytes = 20 * 1024;
/// Enough independent sums to keep two multiply-add units busy.
constexpr int64_t kMaxRows = 8;

namespace {
/// Keeps a tile of sums, some rows by some vectors, in registers while it goes
/// through the whole of K.
class DotEmitter {
public:
  DotEmitter(Kernel &k, tt::DotOp dot);
  void emit();

private:
  void emitTile(Reg batch, Reg row, Reg column, int64_t rows);
  Point at(Reg batch, Reg row, Reg column, bool isVector) const;
  Reg multiplyAdd(Reg x, Reg y, Reg sum);

  Kernel &k;
  tt::DotOp dot;
  ArrayRef<int64_t> shape;
  int64_t m, n, depth, bytes;
  unsigned width;
  int64_t vectors, tileRows;
};
} // namespace

DotEmitter::DotEmitter(Kernel &k, tt::DotOp dot)
    : k(k), dot(dot), shape(getShape(dot)), m(shape[shape.size() - 2]),
      n(shape.back()), depth(getShape(dot.getA()).back()),
      bytes(getElementBytes(dot.getType())),
      width(std::min(n, k.machine.vectorBytes / bytes)) {
  int64_t registers = k.machine.vectorRegisters;
  vectors = registers / 8;
  while (m * vectors < kMaxRows)
    vectors *= 2;
  vectors = std::min(vectors, n / width);
  // The other registers hold a row of the right operand and two factors.
  tileRows = std::clamp<int64_t>((registers - vectors - 2) / vectors, 1,
                                 std::min(m, kMaxRows));
}

Point DotEmitter::at(Reg batch, Reg row, Reg column, bool isVector) const {
  Point point;
  int64_t after = llvm::product_of(shape.drop_back(2));
  for (int64_t extent : shape.drop_back(2)) {
    after /= extent;
    point.push_back({k.b.CreateAnd(k.b.CreateLShr(batch, llvm::Log2_64(after)),
                                   extent - 1)});
  }
  point.append({Coord{row}, Coord{column}});
  if (isVector)
    setConsecutive(point.back(), width);
  return point;
}

Reg DotEmitter::multiplyAdd(Reg x, Reg y, Reg sum) {
  auto &b = k.b;
  if (sum->getType()->isIntOrIntVectorTy())
    return b.CreateAdd(b.CreateMul(x, y), sum);
  return b.CreateIntrinsic(sum->getType(), llvm::Intrinsic::fmuladd,
                           {x, y, sum});
}

void DotEmitter::emitTile(Reg batch, Reg row, Reg column, int64_t rows) {
  auto &b = k.b;
  auto plus = [&](Reg base, int64_t more) {
    return b.CreateNSWAdd(base, b.index(more));
  };
  Reg zero = b.spread(
      llvm::Constant::getNullValue(getRegisterType(b, dot.getType())), width);
  SmallVector<Variable> sums;
  for (int64_t i = 0; i < rows * vectors; ++i)
    b.write(sums.emplace_back(b.makeVariable(zero->getType())), zero);

  int64_t unroll = std::min<int64_t>(depth, 2);
  b.emitLoop(depth, unroll, [&](Reg first) {
    LaneEvaluator lanes(k, width);
    for (int64_t u = 0; u < unroll; ++u) {
      Reg inner = plus(first, u);
      SmallVector<Reg> right;
      for (int64_t v = 0; v < vectors; ++v) {
        Point point = at(batch, inner, plus(column, v * width), true);
        right.push_back(lanes.getVector(dot.getB(), point));
      }
      for (int64_t r = 0; r < rows; ++r) {
        Point point = at(batch, plus(row, r), inner, false);
        Reg left = b.spread(lanes.get(dot.getA(), point), width);
        for (int64_t v = 0; v < vectors; ++v) {
          Variable sum = sums[r * vectors + v];
          b.write(sum, multiplyAdd(left, right[v], b.read(sum)));
        }
      }
    }
  });

  LaneEvaluator lanes(k, width);
  for (int64_t r = 0; r < rows; ++r) {
    Reg here = plus(row, r);
    for (int64_t v = 0; v < vectors; ++v) {
      Point point = at(batch, here, plus(column, v * width), true);
      Reg addend = lanes.getVector(dot.getC(), point);
      Reg sum = b.read(sums[r * vectors + v]);
      if (sum->getType()->isIntOrIntVectorTy())
        sum = b.CreateAdd(sum, addend);
      else if (addend != zero)
        sum = b.CreateFAdd(sum, addend);
      lanes.write(k.values.buffers.at(dot), point, sum);
    }
  }
}

void DotEmitter::emit() {
  auto &b = k.b;
  llvm::raw_string_ostream(k.summary)
      << "dot " << m << "x" << n << "x" << depth << " in tiles of " << tileRows
      << "x" << vectors * width << "\n";
  // A last tile of very few rows would wait on its own sums.
  int64_t rest = m % tileRows;
  int64_t restRows = rest;
  if (rest > 0 && rest * 2 < tileRows && (rest + tileRows) % 2 == 0) {
    rest += tileRows;
    restRows = rest / 2;
  }
  auto forEachRow = [&](function_ref<void(Reg, int64_t)> body) {
    if (m > rest)
      b.emitLoop(m - rest, tileRows, [&](Reg row) { body(row, tileRows); });
    if (rest > 0)
      b.emitLoop(b.index(m - rest), b.index(m), restRows,
                 [&](Reg row) { body(row, restRows); });
  };
  auto forEachColumn = [&](function_ref<void(Reg)> body) {
    b.emitLoop(n, vectors * width, body);
  };
  int64_t batches = llvm::product_of(shape.drop_back(2));
  int64_t rowTiles = (m - rest) / tileRows + (rest ? rest / restRows : 0);
  Prefetcher prefetcher(k, dot.getOperation(),
                        batches * rowTiles * n / (vectors * width));
  Variable tiles = b.makeVariable(b.getInt64Ty());
  b.write(tiles, b.index(0));
  b.emitLoop(batches, 1, [&](Reg batch) {
    auto emit = [&](Reg row, Reg column, int64_t rows) {
      Reg number = b.read(tiles);
      b.write(tiles, b.CreateAdd(number, b.index(1)));
      prefetcher.step(number);
      emitTile(batch, row, column, rows);
    };
    if (depth * n * bytes <= kMaxResidentBytes)
      forEachRow([&](Reg row, int64_t rows) {
        forEachColumn([&](Reg column) { emit(row, column, rows); });
      });
    else
      forEachColumn([&](Reg column) {
        forEachRow([&](Reg row, int64_t rows) { emit(row, column, rows); });
      });
  });
}

void emitDot(Kernel &k, tt::DotOp dot) { DotEmitter(k, dot).emit(); }

} // namespace graft::cpu
