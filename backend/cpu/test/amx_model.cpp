//===- amx_model.cpp - AMX's instructions, for a processor without them ---===//
//
// With this library in LD_PRELOAD, each AMX instruction that the launcher uses
// faults and is carried out here, by the pseudocode of Intel's manual.
//
//===----------------------------------------------------------------------===//

#include <cmath>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <ucontext.h>

namespace {

constexpr int kSide = 16;
constexpr int kRowBytes = 64;

struct Tiles {
  uint8_t configuration[64];
  uint32_t words[8][kSide][kSide];
};
thread_local Tiles tiles;

template <typename T>
T take(const uint8_t *&code) {
  T value;
  std::memcpy(&value, code, sizeof value);
  code += sizeof value;
  return value;
}

float flush(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value;
}

float asFloat(uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return flush(value);
}

uint32_t addHalves(uint32_t sum, uint32_t x, uint32_t y) {
  float total = std::fma(asFloat(x << 16), asFloat(y << 16), asFloat(sum));
  total = flush(
      std::fma(asFloat(x & 0xffff0000), asFloat(y & 0xffff0000), flush(total)));
  std::memcpy(&sum, &total, sizeof sum);
  return sum;
}

uint32_t addBytes(uint32_t sum, uint32_t x, uint32_t y) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += int8_t(x >> shift) * int8_t(y >> shift);
  return sum;
}

/// The launcher's tiles are all whole, and others are not modelled.
void requireWhole(int tile) {
  const uint8_t *fields = tiles.configuration;
  if (fields[0] != 1 || fields[16 + 2 * tile] != kRowBytes ||
      fields[48 + tile] != kSide)
    std::abort();
}

void emulate(int, siginfo_t *, void *context) {
  greg_t *state = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
  constexpr int kRegisters[] = {
      REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  auto *code = reinterpret_cast<const uint8_t *>(state[REG_RIP]);
  if (code[0] != 0xc4 || (code[1] & 31) != 2)
    std::abort();
  int highIndex = code[1] & 64 ? 0 : 8, highBase = code[1] & 32 ? 0 : 8;
  int third = ~code[2] >> 3 & 7, operation = code[3] << 4 | (code[2] & 3);
  int mode = code[4] >> 6, tile = code[4] >> 3 & 7, second = code[4] & 7;
  code += 5;

  int64_t address = 0, stride = 0;
  if (mode == 0 && second == 5) {
    address = take<int32_t>(code);
    address += reinterpret_cast<int64_t>(code);
  } else if (mode != 3) {
    int base = second;
    if (second == 4) {
      int scaled = take<uint8_t>(code), index = (scaled >> 3 & 7) + highIndex;
      base = scaled & 7;
      stride = index == 4 ? 0 : state[kRegisters[index]] * (1 << (scaled >> 6));
    }
    address =
        state[kRegisters[base + highBase]] + (mode == 1   ? take<int8_t>(code)
                                              : mode == 2 ? take<int32_t>(code)
                                                          : 0);
  }
  state[REG_RIP] = reinterpret_cast<greg_t>(code);
  auto *memory = reinterpret_cast<char *>(address);

  auto &words = tiles.words[tile];
  if (operation != 0x490 && operation != 0x491)
    requireWhole(tile);
  switch (operation) {
  case 0x490: // LDTILECFG, or TILERELEASE.
    tiles = {};
    if (mode != 3)
      std::memcpy(tiles.configuration, memory, sizeof tiles.configuration);
    return;
  case 0x491: // STTILECFG.
    std::memcpy(memory, tiles.configuration, sizeof tiles.configuration);
    return;
  case 0x493: // TILEZERO.
    std::memset(words, 0, sizeof words);
    return;
  case 0x4b1: // TILELOADDT1.
  case 0x4b3: // TILELOADD.
    for (int row = 0; row < kSide; ++row)
      std::memcpy(words[row], memory + row * stride, kRowBytes);
    return;
  case 0x4b2: // TILESTORED.
    for (int row = 0; row < kSide; ++row)
      std::memcpy(memory + row * stride, words[row], kRowBytes);
    return;
  case 0x5c2: // TDPBF16PS.
  case 0x5e3: // TDPBSSD.
    for (int row = 0; row < kSide; ++row)
      for (int k = 0; k < kSide; ++k)
        for (int column = 0; column < kSide; ++column)
          words[row][column] = (operation == 0x5c2 ? addHalves : addBytes)(
              words[row][column], tiles.words[second][row][k],
              tiles.words[third][k][column]);
    return;
  default:
    std::abort();
  }
}

} // namespace

/// Grants the request for tiles.
extern "C" long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  long x[6];
  for (long &argument : x)
    argument = va_arg(list, long);
  va_end(list);
  if (number != SYS_arch_prctl || x[0] != 0x1023)
    return reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"))(
        number, x[0], x[1], x[2], x[3], x[4], x[5]);
  struct sigaction action = {};
  action.sa_sigaction = emulate;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGILL, &action, nullptr);
}
