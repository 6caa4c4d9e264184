//===- Runner.cpp - Runs one launch that a file describes -----------------===//
//
// The file is mapped, so the kernel's stores land in it. It starts with a
// Header, then has an Argument for each slot, the object and the arrays.
//
//===----------------------------------------------------------------------===//

#include "../../runtime/Launch.h"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace graft::cpu;

namespace {

struct Header {
  int64_t grid[3], scratchBytes, objectOffset, objectBytes, argumentCount;
};

struct Argument {
  /// If set, `value` is an offset in the file.
  uint64_t isPointer, value;
};

} // namespace

int main(int, char **argv) {
  int file = open(argv[1], O_RDWR);
  auto *base =
      static_cast<char *>(mmap(nullptr, lseek(file, 0, SEEK_END),
                               PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  const auto *header = reinterpret_cast<Header *>(base);
  const auto *arguments = reinterpret_cast<const Argument *>(header + 1);
  std::vector<uint64_t> slots;
  for (int64_t i = 0; i < header->argumentCount; ++i)
    slots.push_back(arguments[i].value +
                    (arguments[i].isPointer ? uint64_t(base) : 0));

  std::string error;
  auto kernel = loadKernel(
      {base + header->objectOffset, size_t(header->objectBytes)}, error);
  if (!kernel) {
    std::fprintf(stderr, "%s\n", error.c_str());
    return 1;
  }
  ProgramId grid;
  std::copy_n(header->grid, 3, grid.begin());
  Launch launch(*kernel, slots.data(), grid, header->scratchBytes, nullptr);
  launch.plan(0);
  return launch.run().has_value();
}
