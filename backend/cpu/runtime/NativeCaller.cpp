//===- NativeCaller.cpp - What the launcher offers to libraries -----------===//

#include "NativeCaller.h"
#include "Checker.h"
#include "Fibers.h"

#include "graft/cpu/Native.h"

#include <algorithm>
#include <cstring>

using namespace graft::cpu;

static_assert(sizeof(Descriptor) == sizeof(HostDescriptor) + sizeof(int64_t));

namespace {

class NativeCaller final : public Caller {
public:
  [[gnu::noinline]] void run(KernelEntry entry, const uint64_t *slots,
                             Worker &newWorker, size_t scratchBytes) {
    worker = &newWorker;
    worker->caller = this;
    pollHandler = nullptr;
    fibers.start(*worker, __builtin_frame_address(0), scratchBytes);
    if (!setjmp(end))
      entry(slots, worker);
  }

  void notePoll() {
    if (pollHandler)
      pollHandler(*this);
  }

  int32_t getProgramId(int axis) const override { return worker->id[axis]; }
  int32_t getProgramCount(int axis) const override {
    return worker->count[axis];
  }
  bool isChecked() const override { return worker->launch->checker; }

  [[noreturn]] void fail(const char *where, Error error,
                         const char *message) override {
    worker->abandon({"native", where, worker->launch->keep(message),
                     static_cast<int32_t>(error)});
  }

  [[noreturn]] void leave() override { std::longjmp(end, 1); }

  void load(const char *where, Pointer from, void *to, int64_t bytes) override {
    if (isChecked())
      check(where, kLoads, from, bytes);
    std::memcpy(to, from.address, bytes);
  }

  void store(const char *where, Pointer to, const void *from,
             int64_t bytes) override {
    if (isChecked())
      check(where, kStores, to, bytes, from);
    else
      std::memcpy(to.address, from, bytes);
  }

  void checkAtomic(const char *where, Pointer at, int64_t bytes) override {
    if (isChecked())
      check(where, kUpdates, at, bytes);
    synchronise();
  }

  void synchronise() override {
    if (isChecked())
      worker->launch->checker->synchronise(*worker);
  }

  int32_t fork(const char *where) override {
    int32_t fiber = fibers.fork();
    if (fiber == Fibers::kNoMemory)
      worker->abandon({"memory", where});
    return fiber;
  }

  void switchTo(int32_t fiber) override {
    if (!fibers.exists(fiber))
      failToSwitch();
    fibers.switchTo(fiber);
  }

  [[noreturn]] void exitTo(int32_t fiber) override {
    if (!fibers.exists(fiber) || fibers.isRunning(fiber))
      failToSwitch();
    fibers.exitTo(fiber);
  }

  void setProgramId(int axis, int32_t id) override { worker->id[axis] = id; }
  void onPoll(void (*handler)(Caller &)) override { pollHandler = handler; }

private:
  void check(const char *where, Use use, Pointer at, int64_t bytes,
             const void *values = nullptr) {
    worker->site = {};
    worker->site.text = where;
    worker->site.use = use;
    if (bytes > 0)
      graft_check_run(worker, at.origin, at.address, 1, bytes, 0,
                      static_cast<const char *>(values));
  }

  [[noreturn]] void failToSwitch() {
    fail("unknown:0", Error::Kernel,
         "a library switched to a fiber that has ended or was never made");
  }

  Worker *worker = nullptr;
  Fibers fibers;
  std::jmp_buf end;
  void (*pollHandler)(Caller &) = nullptr;
};

thread_local NativeCaller threadCaller;

} // namespace

void graft::cpu::runWithCaller(KernelEntry entry, const uint64_t *slots,
                               Worker &worker, size_t scratchBytes) {
  // The fiber that ends the program may have others of these.
  ProgramId id = worker.programId();
  void *scratch = worker.scratch;
  threadCaller.run(entry, slots, worker, scratchBytes);
  std::copy(id.begin(), id.end(), worker.id);
  worker.scratch = scratch;
}

void graft::cpu::notePoll(Worker &worker) {
  if (worker.caller)
    threadCaller.notePoll();
}
