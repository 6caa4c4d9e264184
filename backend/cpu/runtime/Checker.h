//===- Checker.h - The state of one launch in checked mode ----------------===//

#ifndef GRAFT_CPU_RUNTIME_CHECKER_H
#define GRAFT_CPU_RUNTIME_CHECKER_H

#include "Bounds.h"
#include "Launch.h"
#include "Scatter.h"

namespace graft::cpu {

/// What the compiler found out about a checked kernel, and what to look for.
struct CheckSettings {
  size_t siteCount = 0;
  /// The "uses" of KernelABI.h.
  std::vector<uint32_t> uses;
  /// Two stores of different programs.
  bool overwrites = false;
  /// All other accesses of different programs.
  bool races = false;
  /// The accesses of one program.
  bool threads = false;
};

/// What the checker keeps for each thread.
struct Watch {
  Bounds::Recent recent;
  Races::Local races;
  /// One for each program id that the running program has had; a library may
  /// make it stand for several.
  std::deque<History> histories;
  size_t historyCount = 0;
};

class Checker {
public:
  Checker(const CheckSettings &settings, TensorFinder finder);

  /// Comes once `bounds` has all the extents.
  void beginLaunch();
  void beginThread(Worker &worker);
  static void beginProgram(Worker &worker) {
    worker.hasHazard = false;
    worker.watch->historyCount = 0;
  }

  // These are about the worker's site, and may abandon its program.
  void check(Worker &worker, const Run &run);
  void check(Worker &worker, const int64_t *origins, int64_t originStep,
             const Lanes &lanes);
  void report(Worker &worker, int64_t lane, int64_t code, int64_t value,
              bool isFatal);

  void note(Worker &worker, Event event, int32_t depth);
  /// Orders the program with all others that call this, as one lock would.
  void synchronise(Worker &worker);

  /// The first of each site that did not stop the launch, then the meetings,
  /// and then the one that did.
  std::vector<Finding> takeFindings();

  Bounds bounds;

private:
  uint32_t getUses(int64_t origin) const {
    return uses[origin >= 0 ? origin : uses.size() - 1];
  }
  /// Whether an access of the worker's site needs no more than `allows`.
  bool needsOnlyBounds(const Worker &worker, int64_t origin) const;
  /// It may say no although they are, as in a tensor that has gaps.
  bool areInBounds(Worker &worker, int64_t slot, const Lanes &lanes);
  /// Null unless the worker's store is the only access to the tensor.
  ScatterLog *getScatterLog(const Worker &worker, int64_t slot);
  void checkBounds(Worker &worker, const Run &run);
  [[noreturn]] void fail(Worker &worker, const Finding &finding);

  const CheckSettings &settings;
  /// As in the settings, but with the uses of every overlapping tensor. The
  /// last entry has all.
  std::vector<uint32_t> uses;
  Races races;
  std::vector<std::atomic<bool>> isReported;
  std::atomic<bool> usesOneLock{false};
  std::mutex mutex;
  std::map<int64_t, ScatterLog> scatters;
  std::forward_list<Watch> watches;
  std::vector<Finding> findings;
  std::optional<Finding> fatal;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_CHECKER_H
