//===- BarrierCalls.cpp - What kernels do with barriers -------------------===//

#include "Cluster.h"

#include <atomic>

namespace graft::tlx::runtime {

constexpr int64_t kNamedBarriers = 16;

GRAFT_TLX_CALL void tlxAllocBarriers(Caller &caller, const char *where,
                                     int64_t address, int64_t count,
                                     int64_t arrivals) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  std::map<int64_t, Barrier> &barriers = task.program.barriers;
  cluster.addresses.declare(where, "barrier", address, {count, kBarrierBytes});
  for (; count > 0; --count, address += kBarrierBytes) {
    auto old = barriers.find(address);
    bool isNew = old == barriers.end();
    if (!isNew)
      old->second.checkIdle(caller, "the barrier is allocated again");
    // A new agent on each trip of a loop would make every clock grow.
    Epoch origin = isNew ? Epoch{cluster.addAgent(), 0} : old->second.getTime();
    Place place = cluster.addresses.find({caller, where}, address);
    barriers.insert_or_assign(
        address,
        Barrier(place, arrivals, task.makeEvent("allocation", where), origin));
  }
}

GRAFT_TLX_CALL void tlxBarrierWait(Caller &caller, const char *where,
                                   int64_t address, int64_t phase) {
  Site site{caller, where};
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  Barrier &barrier = cluster.getBarrier(site, task.program, address);
  if (!barrier.isPast(phase))
    cluster.scheduler.suspend(caller,
                              {Wait::Kind::Phase, where, &barrier, phase & 1});
  if (!barrier.isPast(phase)) {
    for (const auto &[buffer, transfer] : barrier.getCopies()) {
      cluster.staging.resize(transfer.getView().getBytes());
      transfer.read(caller, cluster.staging.data());
      task.program.memory.write(buffer, transfer.getView(),
                                cluster.staging.data());
    }
    barrier.completePhase(caller);
  }
  barrier.admit(site, task);
}

/// The tasks that it releases run first, so that what this one does too late
/// really is too late.
static void arrive(Site site, Program &program, int64_t address, int64_t count,
                   int64_t bytes) {
  Cluster &cluster = Cluster::get();
  Barrier &barrier = cluster.getBarrier(site, program, address);
  bool wasOdd = barrier.isPast(0);
  barrier.arrive(site, cluster.getTask(), count, bytes);
  if (barrier.isPast(wasOdd))
    cluster.scheduler.suspend(site.caller);
}

GRAFT_TLX_CALL void tlxBarrierArrive(Caller &caller, const char *where,
                                     int64_t address, int64_t count) {
  arrive({caller, where}, Cluster::get().getTask().program, address, count, 0);
}

GRAFT_TLX_CALL void tlxBarrierArriveRemote(Caller &caller, const char *where,
                                           int64_t address, int64_t count,
                                           int64_t rank) {
  Site site{caller, where};
  caller.synchronise();
  arrive(site, Cluster::get().getProgram(site, rank), address, count, 0);
}

GRAFT_TLX_CALL void tlxBarrierExpect(Caller &caller, const char *where,
                                     int64_t address, int64_t bytes) {
  arrive({caller, where}, Cluster::get().getTask().program, address, 1, bytes);
}

GRAFT_TLX_CALL void tlxNamedBarrier(Caller &caller, const char *where,
                                    int64_t id, int64_t threads,
                                    int64_t waits) {
  Site site{caller, where};
  if (id < 0 || id >= kNamedBarriers)
    site.fail(Error::OutOfBounds, "the named barrier ", id, " is not in 0 to ",
              kNamedBarriers - 1);
  if (threads <= 0 || threads % kWarpThreads)
    site.fail(Error::Kernel, "a named barrier counts whole warps, so ", threads,
              " must be a positive multiple of ", kWarpThreads);
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  task.program.namedBarriers.try_emplace(id, "named barrier", "threads", id)
      .first->second.arrive(site, task, task.warps * kWarpThreads, threads,
                            waits);
  cluster.scheduler.suspend(caller);
}

GRAFT_TLX_CALL void tlxClusterBarrier(Caller &caller, const char *where) {
  Cluster &cluster = Cluster::get();
  if (cluster.programs.size() > 1)
    caller.synchronise();
  cluster.meet({caller, where});
}

GRAFT_TLX_CALL void tlxFence(Caller &, const char *) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

} // namespace graft::tlx::runtime
