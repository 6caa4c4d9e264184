//===- Print.cpp - tl.device_print, in the format that a GPU uses ---------===//

#include "Half.h"
#include "KernelABI.h"

#include <cinttypes>
#include <cstdio>
#include <vector>

using namespace graft::cpu;

static void printElement(PrintKind kind, int32_t bytes, const char *element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, bytes);
  const int unusedBits = 64 - 8 * bytes;
  switch (kind) {
  case PrintKind::Signed:
    std::printf("%" PRId64, int64_t(bits << unusedBits) >> unusedBits);
    break;
  case PrintKind::Unsigned:
    std::printf("%" PRIu64, bits);
    break;
  case PrintKind::Float:
    std::printf("%f", bytes == 8 ? bitCast<double>(bits)
                                 : bitCast<float>(uint32_t(bits)));
    break;
  case PrintKind::Pointer:
    std::printf("0x%" PRIx64, bits);
    break;
  case PrintKind::Hex:
    std::printf("0x%0*" PRIx64, 2 * bytes, bits);
    break;
  }
}

void graft_print(Program *program, const char *prefix, int32_t operand,
                 PrintKind kind, int32_t elementBytes, int32_t rank,
                 const int32_t *shape, const void *data) {
  auto printProgram = [&] {
    std::printf("pid (%d, %d, %d)", program->id[0], program->id[1],
                program->id[2]);
  };
  // One operand's lines stay together.
  flockfile(stdout);
  if (!data) {
    printProgram();
    std::printf("%s\n", prefix);
  }
  std::vector<int32_t> index(rank);
  for (auto *element = static_cast<const char *>(data); element;) {
    printProgram();
    std::printf(" idx (");
    for (int axis = 0; axis < rank; ++axis) {
      int width = std::snprintf(nullptr, 0, "%d", shape[axis] - 1);
      std::printf("%s%*d", axis ? ", " : "", width, index[axis]);
    }
    std::printf(")%s", prefix);
    if (operand >= 0)
      std::printf("(operand %d) ", operand);
    printElement(kind, elementBytes, element);
    std::putchar('\n');

    int axis = rank - 1;
    for (; axis >= 0 && ++index[axis] == shape[axis]; --axis)
      index[axis] = 0;
    element = axis >= 0 ? element + elementBytes : nullptr;
  }
  std::fflush(stdout);
  funlockfile(stdout);
}
