//===- Embedded.h - Launching kernels without Python ----------------------===//
//
// This is the interface between the runtime and the C++ that AOTInductor and
// `cpp_wrapper` generate, which holds each kernel's object file as a string.
// The two are always of one build. A function that fails returns a message,
// which lasts until the thread's next call, and otherwise null.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_EMBEDDED_H
#define GRAFT_CPU_RUNTIME_EMBEDDED_H

#include <atomic>
#include <cstdint>

namespace graft::cpu::embedded {

struct Description {
  const char *name;
  /// Not a `string_view`, whose layout differs between C++ libraries.
  const char *object;
  uint64_t objectBytes;
  uint64_t scratchBytes;
  /// A code of Arguments.h for each pointer and scalar.
  const char *layout;
  /// What the code was compiled for, as LLVM's names with commas between them.
  const char *features;
};

union Argument {
  Argument(const void *value) : pointer(value) {}
  Argument(int64_t value) : integer(value) {}
  Argument(double value) : real(value) {}

  const void *pointer;
  int64_t integer;
  double real;
};

struct Handle;

struct Interface {
  const char *(*load)(const Description *description, Handle **handle);
  const char *(*launch)(Handle *handle, const int64_t *grid,
                        const Argument *arguments);
  void (*unload)(Handle *handle);
};

/// Under this name, the runtime exports its Interface.
constexpr const char *kInterfaceSymbol = "graft_embedded";

/// How many launches have run a program.
extern std::atomic<uint64_t> launchCount;

} // namespace graft::cpu::embedded

#endif // GRAFT_CPU_RUNTIME_EMBEDDED_H
