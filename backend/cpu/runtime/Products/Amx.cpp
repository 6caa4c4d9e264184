//===- Amx.cpp - Products in AMX's tile registers -------------------------===//
//
// Tiles 0 to 3 hold a square of sums, 4 and 5 the left factor's two rows of
// tiles, and 6 and 7 the right one's two columns. Each has 16 by 16 words.
//
//===----------------------------------------------------------------------===//

#ifdef __x86_64__

#include "Engine.h"

#include <cstring>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace graft::cpu;

namespace {

constexpr int64_t kSide = 16;

/// The operand of LDTILECFG.
struct alignas(64) Configuration {
  uint8_t palette = 1;
  uint8_t startRow = 0;
  uint8_t reserved[14] = {};
  uint16_t rowBytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
constexpr Configuration kConfiguration;

GRAFT_BEGIN_FEATURES("amx-tile,amx-bf16,amx-int8")

/// GCC's intrinsics do not say that they touch memory.
void fence() { asm volatile("" ::: "memory"); }

/// Other libraries, such as PyTorch's, configure the same thread's tiles.
void configure() {
  Configuration present;
  fence();
  _tile_storeconfig(&present);
  asm volatile("" : "+m"(present));
  if (std::memcmp(&present, &kConfiguration, sizeof present) != 0)
    _tile_loadconfig(&kConfiguration);
}

void release() { _tile_release(); }

#define GRAFT_MULTIPLY_TILES(sums, left, right)                                \
  if constexpr (Word == Element::BF16)                                         \
    _tile_dpbf16ps(sums, left, right);                                         \
  else                                                                         \
    _tile_dpbssd(sums, left, right)

#define GRAFT_START_TILE(tile, row, column)                                    \
  if (totals.isFresh)                                                          \
    _tile_zero(tile);                                                          \
  else                                                                         \
    _tile_loadd(tile, totals.at(row, column), totals.stride)

template <Element Word, bool IsTall, bool IsWide>
void multiplySquare(const Chunk &chunk, int64_t row, int64_t column,
                    Lookahead &nextRows, Lookahead &later) {
  Panel left = chunk.left, right = chunk.right;
  Totals totals = chunk.totals;
  left.base = left.at(row, 0);
  right.base = right.at(0, column / kSide);
  totals.base = totals.at(row, column);
  const int64_t words = chunk.words;
  GRAFT_START_TILE(0, 0, 0);
  if (IsWide) {
    GRAFT_START_TILE(1, 0, kSide);
  }
  if (IsTall) {
    GRAFT_START_TILE(2, kSide, 0);
  }
  if (IsTall && IsWide) {
    GRAFT_START_TILE(3, kSide, kSide);
  }
  for (int64_t step = 0; step * kSide < words; ++step) {
    _tile_loadd(4, left.at(0, step), left.lineStride);
    _tile_stream_loadd(6, right.at(step * kSide, 0), right.lineStride);
    GRAFT_MULTIPLY_TILES(0, 4, 6);
    if (IsWide) {
      _tile_stream_loadd(7, right.at(step * kSide, 1), right.lineStride);
      GRAFT_MULTIPLY_TILES(1, 4, 7);
    }
    nextRows.step();
    if (IsTall) {
      _tile_loadd(5, left.at(kSide, step), left.lineStride);
      GRAFT_MULTIPLY_TILES(2, 5, 6);
    }
    if (IsTall && IsWide) {
      GRAFT_MULTIPLY_TILES(3, 5, 7);
    }
    later.step();
  }
  _tile_stored(0, totals.at(0, 0), totals.stride);
  if (IsWide)
    _tile_stored(1, totals.at(0, kSide), totals.stride);
  if (IsTall)
    _tile_stored(2, totals.at(kSide, 0), totals.stride);
  if (IsTall && IsWide)
    _tile_stored(3, totals.at(kSide, kSide), totals.stride);
}

template <Element Word>
void multiply(const Chunk &chunk) {
  configure();
  const Totals &totals = chunk.totals;
  int64_t steps =
      divideUp(totals.columns, 2 * kSide) * divideUp(chunk.words, kSide);
  Lookahead later = chunk.fetchLater(steps * divideUp(totals.rows, 2 * kSide));
  for (int64_t row = 0; row < totals.rows; row += 2 * kSide) {
    bool isTall = totals.rows - row > kSide;
    Region rows = chunk.getRowsFrom(row + 2 * kSide, 2 * kSide);
    Lookahead nextRows(&rows, &rows + 1, steps);
    for (int64_t column = 0; column < totals.columns; column += 2 * kSide) {
      bool isWide = totals.columns - column > kSide;
      constexpr decltype(&multiplySquare<Word, true, true>) kSquares[2][2] = {
          {multiplySquare<Word, false, false>,
           multiplySquare<Word, false, true>},
          {multiplySquare<Word, true, false>,
           multiplySquare<Word, true, true>}};
      kSquares[isTall][isWide](chunk, row, column, nextRows, later);
    }
  }
  fence();
}

GRAFT_END_FEATURES

/// Linux gives a process the tiles only when it asks. It refuses if a stack for
/// signals is too small to save them on.
bool requestTiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

template <Element Word>
Engine makeEngine() {
  Engine engine = getAvx512Engine(Word);
  engine.rowGrain = kSide;
  engine.fewRows = Word == Element::I8 ? 8 : 2;
  engine.bias = 0;
  engine.multiply = multiply<Word>;
  engine.release = release;
  return engine;
}

} // namespace

const Engine *graft::cpu::findAmxEngine(Element word) {
  static const bool isAllowed = requestTiles();
  static const Engine halves = makeEngine<Element::BF16>();
  static const Engine bytes = makeEngine<Element::I8>();
  if (!isAllowed)
    return nullptr;
  return word == Element::BF16 ? &halves : &bytes;
}

#endif
