//===- Dot.cpp - Matrix products and transposes in registers --------------===//

#include "CodeGen/ByteDot.h"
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
  /// If this is set, `depth` counts words.
  std::optional<ByteOperands> packed;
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
  if (getElementBytes(dot.getA().getType()) == 1) {
    packed.emplace(k, dot, width);
    depth /= kBytesPerWord;
  }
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
  for (unsigned bit = 0; isVector && 1U << bit < width; ++bit)
    point.back().steps[bit] = 1 << bit;
  return point;
}

Reg DotEmitter::multiplyAdd(Reg x, Reg y, Reg sum) {
  if (packed)
    return packed->multiplyAdd(x, y, sum);
  if (sum->getType()->isIntOrIntVectorTy())
    return k.b.CreateAdd(k.b.CreateMul(x, y), sum);
  return k.b.CreateIntrinsic(sum->getType(), llvm::Intrinsic::fmuladd,
                             {x, y, sum});
}

void DotEmitter::emitTile(Reg batch, Reg row, Reg column, int64_t rows) {
  auto &b = k.b;
  auto plus = [&](Reg base, int64_t more) {
    return b.CreateNSWAdd(base, k.index(more));
  };
  Reg zero =
      k.spread(llvm::Constant::getNullValue(k.getType(dot.getType())), width);
  SmallVector<Variable> sums;
  for (int64_t i = 0; i < rows * vectors; ++i) {
    Point point = at(batch, row, plus(column, i % vectors * width), true);
    k.write(sums.emplace_back(k.makeVariable(zero->getType())),
            packed ? Lanes(k, width).read(packed->starts, point) : zero);
  }

  int64_t unroll = std::min<int64_t>(depth, 2);
  k.emitLoop(depth, unroll, [&](Reg first) {
    Lanes lanes(k, width);
    for (int64_t u = 0; u < unroll; ++u) {
      Reg inner = plus(first, u);
      SmallVector<Reg> right;
      for (int64_t v = 0; v < vectors; ++v) {
        Point point = at(batch, inner, plus(column, v * width), true);
        right.push_back(packed ? lanes.read(packed->right, point)
                               : lanes.getVector(dot.getB(), point));
      }
      for (int64_t r = 0; r < rows; ++r) {
        Point point = at(batch, plus(row, r), inner, false);
        Reg left = k.spread(packed ? lanes.read(packed->left, point)
                                   : lanes.get(dot.getA(), point),
                            width);
        for (int64_t v = 0; v < vectors; ++v) {
          Variable sum = sums[r * vectors + v];
          k.write(sum, multiplyAdd(left, right[v], k.read(sum)));
        }
      }
    }
  });

  Lanes lanes(k, width);
  for (int64_t r = 0; r < rows; ++r) {
    Reg here = plus(row, r);
    for (int64_t v = 0; v < vectors; ++v) {
      Point point = at(batch, here, plus(column, v * width), true);
      Reg addend = lanes.getVector(dot.getC(), point);
      Reg sum = k.read(sums[r * vectors + v]);
      if (sum->getType()->isIntOrIntVectorTy())
        sum = b.CreateAdd(sum, addend);
      else if (addend != zero)
        sum = b.CreateFAdd(sum, addend);
      lanes.write(k.buffers.at(dot), point, sum);
    }
  }
}

void DotEmitter::emit() {
  llvm::raw_string_ostream(k.summary)
      << "dot " << m << "x" << n << "x" << getShape(dot.getA()).back()
      << " in tiles of " << tileRows << "x" << vectors * width << "\n";
  // A last tile of very few rows would wait on its own sums.
  int64_t rest = m % tileRows;
  int64_t restRows = rest;
  if (rest > 0 && rest * 2 < tileRows && (rest + tileRows) % 2 == 0) {
    rest += tileRows;
    restRows = rest / 2;
  }
  auto forEachRow = [&](function_ref<void(Reg, int64_t)> body) {
    if (m > rest)
      k.emitLoop(m - rest, tileRows, [&](Reg row) { body(row, tileRows); });
    if (rest > 0)
      k.emitLoop(k.index(m - rest), k.index(m), restRows,
                 [&](Reg row) { body(row, restRows); });
  };
  auto forEachColumn = [&](function_ref<void(Reg)> body) {
    k.emitLoop(n, vectors * width, body);
  };
  int64_t batches = llvm::product_of(shape.drop_back(2));
  int64_t rowTiles = (m - rest) / tileRows + (rest ? rest / restRows : 0);
  Prefetcher prefetcher(k, dot.getOperation(),
                        batches * rowTiles * n / (vectors * width));
  Variable tiles = k.makeVariable(k.b.getInt64Ty());
  k.write(tiles, k.index(0));
  k.emitLoop(batches, 1, [&](Reg batch) {
    auto emit = [&](Reg row, Reg column, int64_t rows) {
      Reg number = k.read(tiles);
      k.write(tiles, k.b.CreateAdd(number, k.index(1)));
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

static void setSteps(Coord &coord, unsigned width) {
  for (unsigned bit = 0; 1U << bit < width; ++bit)
    coord.steps[bit] = 1 << bit;
}

/// Transposes the squares that lie side by side in `rows`, each 128 bits wide
/// at most, since shuffles within those are the cheap ones.
static void transposeSquares(Kernel &k, MutableArrayRef<Reg> rows,
                             unsigned width) {
  unsigned side = rows.size();
  for (unsigned stage = 1; stage < side; stage *= 2) {
    SmallVector<Reg> next;
    for (unsigned i = 0; i < side; ++i) {
      SmallVector<int> order;
      for (unsigned lane = 0; lane < width; ++lane)
        order.push_back(static_cast<int>(lane % 2 * width + lane / side * side +
                                         i % 2 * side / 2 + lane % side / 2));
      next.push_back(
          k.b.CreateShuffleVector(rows[i / 2], rows[i / 2 + side / 2], order));
    }
    llvm::copy(next, rows.begin());
  }
}

void emitTileTranspose(Kernel &k, tt::TransOp trans) {
  ArrayRef<int64_t> shape = getShape(trans);
  View source = *getViewSource(trans);
  unsigned along = getInnerDim(shape);
  unsigned across = source.dims[getInnerDim(getShape(source.value))];
  int64_t bytes = getElementBytes(trans.getType());
  auto side = static_cast<unsigned>(
      std::min({16 / bytes, shape[along], shape[across]}));
  auto width = static_cast<unsigned>(
      std::min<int64_t>(shape[along], side * k.machine.vectorBytes / 16));
  llvm::raw_string_ostream(k.summary)
      << "transpose in tiles of " << side << "x" << width << "\n";

  SmallVector<int64_t> tiles(shape);
  tiles[along] /= width;
  tiles[across] /= side;
  Frame(k, tiles, 1).forEachStep([&](Point corner) {
    corner[along].base = k.b.CreateNSWMul(corner[along].base, k.index(width));
    corner[across].base = k.b.CreateNSWMul(corner[across].base, k.index(side));
    auto shifted = [&](unsigned dim, unsigned by) {
      Point point = corner;
      point[dim].base = k.b.CreateNSWAdd(point[dim].base, k.index(by));
      return point;
    };
    Lanes reader(k, side);
    SmallVector<Reg> rows;
    for (unsigned i = 0; i < side; ++i) {
      SmallVector<Reg> parts;
      for (unsigned first = 0; first < width; first += side) {
        Point point = shifted(along, first + i);
        setSteps(point[across], side);
        parts.push_back(k.spread(reader.get(source, point), side));
      }
      for (; parts.size() > 1; parts.truncate(parts.size() / 2))
        for (size_t j = 0; j < parts.size() / 2; ++j)
          parts[j] = concatenate(k, parts[2 * j], parts[2 * j + 1]);
      rows.push_back(parts.front());
    }
    transposeSquares(k, rows, width);
    for (unsigned i = 0; i < side; ++i) {
      Point point = shifted(across, i);
      setSteps(point[along], width);
      Lanes(k, width).write(k.buffers.at(trans), point, rows[i]);
    }
  });
}

} // namespace graft::cpu
