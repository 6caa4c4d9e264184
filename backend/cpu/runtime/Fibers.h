//===- Fibers.h - Copies of a program that take turns on one thread -------===//
//
// A copy's frames hold addresses on the stack, so it must run where they were
// made. A switch therefore saves the frames of one fiber, which are small since
// blocks are in scratch memory, and puts those of another in their place.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_FIBERS_H
#define GRAFT_CPU_RUNTIME_FIBERS_H

#include "Launch.h"
#include "ScratchMemory.h"

#include <deque>

namespace graft::cpu {

class Fibers {
public:
  static constexpr int32_t kInCopy = -1;
  static constexpr int32_t kNoMemory = -2;

  /// Makes the program that `worker` is about to run fiber 0, and the only one.
  /// The stack from `stackBase` up must not change while it runs.
  void start(Worker &worker, void *stackBase, size_t scratchBytes);

  /// Returns the copy's number, or one of the constants above.
  int32_t fork();
  bool exists(int32_t fiber) const;
  bool isRunning(int32_t fiber) const { return fiber == running; }
  void switchTo(int32_t fiber);
  [[noreturn]] void exitTo(int32_t fiber);

private:
  struct Fiber {
    bool isLive = false;
    std::jmp_buf registers;
    std::vector<char> frames;
    ProgramId id = {};
    Worker::PerProgram state = {};
    void *scratch = nullptr;
    ScratchMemory ownScratch;
  };

  [[gnu::noinline]] int32_t findFree();
  /// The fibers that stand for one program have one state.
  void shareState();
  [[gnu::noinline]] void save(Fiber &fiber);
  [[noreturn, gnu::noinline]] void resume(int32_t fiber);
  [[noreturn, gnu::noinline]] void restore(Fiber &fiber);

  Worker *worker = nullptr;
  char *stackBase = nullptr;
  size_t scratchBytes = 0;
  int32_t running = 0;
  /// Those that have ended keep their memory for later programs.
  std::deque<Fiber> fibers{1};
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_FIBERS_H
