//===- TaskCalls.cpp - The start and end of programs and tasks ------------===//

#include "Cluster.h"

namespace graft::tlx::runtime {

static void finishStores(Site site) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  Cluster::writeStores(site.caller, task, cluster.await(site, task.stores, 0));
}

/// The cluster's first program runs them all, so the others end at once.
GRAFT_TLX_CALL void tlxBegin(Caller &caller, const char *where,
                             const Launch &launch) {
  if (launch.sharedBytes >> kAddressBits)
    Site{caller, where}.fail(
        Error::Kernel, "the kernel's buffers come to ", launch.sharedBytes,
        " bytes in all, and must be under ", 1 << kAddressBits, " on the CPU");
  const int64_t *shape = launch.cluster;
  ProgramName first;
  for (int axis = 0; axis < 3; ++axis) {
    first.id[axis] = caller.getProgramId(axis);
    if (caller.getProgramCount(axis) % shape[axis])
      Site{caller, where}.fail(
          Error::Kernel, "the grid has ", caller.getProgramCount(axis),
          " programs along axis ", axis, ", which is not a multiple of the ",
          shape[axis], " of ctas_per_cga");
  }
  for (int axis = 0; axis < 3; ++axis)
    if (first.id[axis] % shape[axis])
      caller.leave();

  Cluster &cluster = Cluster::start();
  caller.onPoll(Cluster::poll);
  int64_t size = cluster.livePrograms = shape[0] * shape[1] * shape[2];
  for (int64_t rank = 0; rank < size; ++rank) {
    ProgramName name = first;
    for (int64_t axis = 0, rest = rank; axis < 3; rest /= shape[axis++])
      name.id[axis] += rest % shape[axis];
    Task &task = cluster.addTask(
        cluster.programs.emplace_back(launch.sharedBytes, caller.isChecked()),
        {name, size > 1});
    task.warps = launch.warps;
    int32_t fiber = rank ? caller.fork(where) : 0;
    if (fiber < 0) {
      for (int axis = 0; axis < 3; ++axis)
        caller.setProgramId(axis, name.id[axis]);
      return;
    }
    task.fiber = fiber;
  }
}

GRAFT_TLX_CALL void tlxEnd(Caller &caller, const char *where) {
  Site site{caller, where};
  Cluster &cluster = Cluster::get();
  Program &program = cluster.getTask().program;
  finishStores(site);
  cluster.meet(site);
  if (caller.isChecked())
    for (const auto &[address, barrier] : program.barriers)
      barrier.checkIdle(caller, "the program ends");
  program.hasEnded = true;
  if (--cluster.livePrograms == 0)
    return Cluster::stop();
  cluster.barrier.excuseOne();
  cluster.scheduler.exit(site);
}

/// Returns twice: with 0, and in the new task with 1.
GRAFT_TLX_CALL int64_t tlxForkTask(Caller &caller, const char *where,
                                   const Worker &worker) {
  Cluster &cluster = Cluster::get();
  Task &parent = cluster.getTask();
  Program &program = parent.program;
  if (size_t(worker.number) == program.workers.size())
    program.workers.push_back(&cluster.addTask(program, parent.name));
  Task &task = *program.workers[worker.number];
  parent.name.isInTasks = task.name.isInTasks = true;
  task.name.where = where;
  task.name.replica = worker.replica;
  task.warps = worker.warps;
  task.wait = {};
  parent.releaseTo(task.clock);
  ++program.taskCount;
  int32_t fiber = caller.fork(where);
  if (fiber >= 0)
    task.fiber = fiber;
  return fiber < 0;
}

/// Returns only in the default task, once the others have ended.
GRAFT_TLX_CALL void tlxEndTask(Caller &caller, const char *where) {
  Site site{caller, where};
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  Program &program = task.program;
  bool isDefault = !task.name.where;
  finishStores(site);
  program.endOfTasks.arrive(site, task, 1, program.taskCount, isDefault);
  if (!isDefault)
    cluster.scheduler.exit(site);
  cluster.scheduler.suspend(caller);
  program.taskCount = 1;
  task.name.isInTasks = false;
}

/// It counts calls, so that a run can be repeated.
GRAFT_TLX_CALL int64_t tlxClock(Caller &, const char *) {
  return ++Cluster::get().time;
}

} // namespace graft::tlx::runtime
