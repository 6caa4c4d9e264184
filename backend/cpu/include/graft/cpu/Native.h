//===- Native.h - For libraries that kernels call on the CPU --------------===//
//
// The op `cpu.call` calls a C function of an extension's library:
//
//   RESULT function(Caller &, const char *where, [const int64_t *constants],
//                   OPERANDS..., BLOCK RESULTS...)
//
// `where` is the op's "file:line". An integer is an `int64_t`, sign-extended
// unless it is an `i1`; `f32` and `f64` are `float` and `double`. A pointer is
// a `const Pointer &`, and a descriptor a `const Descriptor &`. A block is the
// address of its elements, dense and row-major, where an `i1` takes a byte.
//
// A library links nothing of the back end's. These types only ever grow at
// their ends.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_NATIVE_H
#define GRAFT_CPU_NATIVE_H

#include <cstdint>

namespace graft::cpu {

struct Pointer {
  char *address;
  /// Tells checked mode which tensor the pointer came from.
  int64_t origin;

  Pointer operator+(int64_t bytes) const { return {address + bytes, origin}; }
};

/// A tensor descriptor, made on the host or in the kernel.
struct Descriptor {
  Pointer base;
  int64_t shape[5];
  /// These count elements.
  int64_t strides[5];
  int64_t padWithNaN;
  int64_t roundToTF32;
};

/// Chooses among `KernelError`, `OutOfBoundsError`, `RaceError` and
/// `DeadlockError`.
enum class Error : int32_t { Kernel, OutOfBounds, Race, Deadlock };

/// The program that makes a call. A method that takes `where` may stop the
/// launch. Then, as with `leave` and a fiber that is never resumed, the
/// library's frames are dropped and their destructors do not run.
class Caller {
public:
  virtual int32_t getProgramId(int axis) const = 0;
  virtual int32_t getProgramCount(int axis) const = 0;
  virtual bool isChecked() const = 0;

  /// Stops the launch, which raises `message` after the line and the program.
  [[noreturn]] virtual void fail(const char *where, Error error,
                                 const char *message) = 0;
  /// Ends the program and all its fibers, as the kernel's return does.
  [[noreturn]] virtual void leave() = 0;

  // In checked mode, these are checked as the kernel's own accesses are.

  virtual void load(const char *where, Pointer from, void *to,
                    int64_t bytes) = 0;
  virtual void store(const char *where, Pointer to, const void *from,
                     int64_t bytes) = 0;
  /// Comes before an atomic access that the library makes itself.
  virtual void checkAtomic(const char *where, Pointer at, int64_t bytes) = 0;
  /// Says that the program has synchronised with another, as by an atomic.
  virtual void synchronise() = 0;

  // A program starts as fiber 0. Its fibers take turns on one thread and one
  // stack, so one must not use the address of another's local variable.

  /// Copies the running fiber with all the kernel's values, and returns the
  /// copy's number. In the copy, once it runs, this returns -1. The call that
  /// forks must have no blocks as operands or results.
  virtual int32_t fork(const char *where) = 0;
  /// Runs `fiber`, and returns when some fiber switches back to this one.
  virtual void switchTo(int32_t fiber) = 0;
  /// Ends the running fiber, whose number may be used again, and runs `fiber`.
  [[noreturn]] virtual void exitTo(int32_t fiber) = 0;
  /// Makes the running fiber stand for another program of the grid. Unless
  /// `fail` follows, the call must be marked `first`.
  virtual void setProgramId(int axis, int32_t id) = 0;
  /// Until the program ends, calls `handler` on each trip of a loop that polls
  /// memory, so that it can run the fiber that the loop may be waiting for.
  virtual void onPoll(void (*handler)(Caller &)) = 0;

protected:
  ~Caller() = default;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_NATIVE_H
