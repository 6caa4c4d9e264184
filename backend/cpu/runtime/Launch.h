//===- Launch.h - Runs every program of a grid ----------------------------===//

#ifndef GRAFT_CPU_RUNTIME_LAUNCH_H
#define GRAFT_CPU_RUNTIME_LAUNCH_H

#include "Loader.h"
#include "Position.h"

#include <atomic>
#include <csetjmp>
#include <forward_list>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <vector>

namespace graft::cpu {

class Checker;
class Launch;
struct Watch;
struct Workshop;

/// Why a launch stopped. Its strings last as long as the Launch.
struct Fault {
  /// "assert", "memory", "interrupt", "native" for a library's, or "check" for
  /// the last of the checker's findings.
  const char *kind = "";
  const char *where = "";
  const char *message = "";
  /// A library's `Error`.
  int32_t error = 0;
  ProgramId program = {};
};

/// Decides whether a long launch goes on.
struct Supervisor {
  /// Called on the launching thread about 20 times a second, while the other
  /// threads work. It may launch kernels itself.
  bool (*mayContinue)(void *context) = nullptr;
  void *context = nullptr;
};

/// What a thread knows of the program that it is running. Callbacks reach it
/// through the `Program` that they are given.
struct Worker : Program {
  static Worker &of(Program *program) {
    return *static_cast<Worker *>(program);
  }
  ProgramId programId() const { return {id[0], id[1], id[2]}; }

  /// Stops the launch and unwinds to the scheduler. No frame on the way may
  /// have a destructor to run.
  [[noreturn]] void abandon(Fault fault);

  /// State that starts afresh with each program.
  struct PerProgram {
    uint32_t yields;
  };

  Launch *launch;
  Watch *watch = nullptr;
  /// Null until it has multiplied matrices in this launch.
  Workshop *workshop = nullptr;
  PerProgram current;
  /// When it next says where it is, or 0 before its first pause.
  int64_t nextSighting = 0;
  bool wasSeen = false;
  bool isObserver = false;
  std::jmp_buf scheduler;
};

/// Each thread starts on a share of its own, whose data its cache may hold from
/// the last launch or from PyTorch, and then helps with the others. A kernel
/// that may wait has one share, so its programs start in order (axis 0 fastest)
/// and one that waits for an earlier program always gets its answer.
class Launch {
public:
  Launch(LoadedKernel &kernel, const uint64_t *slots, ProgramId grid,
         size_t scratchBytes, Checker *checker,
         void *const *functions = nullptr)
      : checker(checker), kernel(kernel), slots(slots), grid(grid),
        total(int64_t(grid[0]) * grid[1] * grid[2]), scratchBytes(scratchBytes),
        functions(functions) {
    whole.end = total;
  }

  /// Chooses how many threads to use. Launches with one `shape` (a hash of the
  /// scalar arguments) and one grid are expected to take about as long.
  void plan(uint64_t shape);
  /// A hash of that shape and the grid.
  uint64_t getShape() const { return shape; }

  /// Returns when all programs have finished, one has failed, or `supervisor`
  /// has interrupted them.
  std::optional<Fault> run(Supervisor supervisor = {});
  /// After a fault, where the programs were that it stopped.
  const std::vector<Position> &getStops() const { return stops; }

  void recordFault(const Fault &fault);
  /// Copies a message, for a Fault.
  const char *keep(const char *message);
  void pause(Worker &worker, const Position &position);
  void yield(Worker &worker, const Position &position);

  Checker *const checker;
  /// Whether other processes may see memory that the kernel queues updates for.
  enum class Sharing : uint8_t { Unknown, Asked, Private, Shared };
  std::atomic<Sharing> sharing{Sharing::Unknown};

private:
  /// The programs from `next` to `end` are unclaimed.
  struct alignas(64) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  std::atomic<uint64_t> &getBriefShape() const;
  void work();
  void runOnNewThread();
  void runShares(Worker &worker);
  void runPrograms(Worker &worker, Share &share);
  void addRescuer();
  void stopIfFailed(Worker &worker, const Position &position);
  void supervise(int64_t now);
  void awaitHelpers();

  LoadedKernel &kernel;
  const uint64_t *slots;
  ProgramId grid;
  int64_t total;
  size_t scratchBytes;
  /// Null unless the kernel calls libraries.
  void *const *functions;
  uint64_t shape = 0;
  int threads = 1;
  std::atomic<bool> failed{false};

  Supervisor supervisor;
  pthread_t launchingThread = {};
  int64_t nextSupervision = 0;

  /// Empty if the grid is not divided.
  std::vector<Share> shares;

  Share whole;
  std::atomic<int64_t> busyNanoseconds{0};
  std::atomic<uint32_t> yieldsSinceLastStart{0};
  /// How many threads other than the launching one are at work.
  std::atomic<int> helpers{0};

  std::mutex mutex;
  std::optional<Fault> firstFault;
  std::vector<Position> stops;
  std::forward_list<std::string> messages;
  std::vector<pthread_t> rescuers;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_LAUNCH_H
