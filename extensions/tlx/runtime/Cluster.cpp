//===- Cluster.cpp - The programs that run together on one thread ---------===//

#include "Cluster.h"

namespace graft::tlx::runtime {

/// After this many trips, a loop may be waiting for a store that was put off.
constexpr uint64_t kPollsBeforeStores = 4096;

thread_local std::unique_ptr<Cluster> Cluster::current;

Task &Cluster::addTask(Program &program, const TaskName &name) {
  Agent first = agentCount;
  agentCount += Task::kAgents;
  return scheduler.getTasks().emplace_back(program, name, first);
}

Program &Cluster::getProgram(Site site, int64_t rank) {
  if (size_t(rank) >= programs.size())
    site.fail(Error::OutOfBounds, "the rank ", rank, " is not in 0 to ",
              programs.size() - 1, "; ctas_per_cga gives a cluster's size");
  if (programs[rank].hasEnded)
    site.fail(Error::Kernel, "the program of rank ", rank, " has ended");
  return programs[rank];
}

Barrier &Cluster::getBarrier(Site site, Program &program, int64_t address) {
  auto found = program.barriers.find(address);
  if (found == program.barriers.end())
    site.fail(Error::Kernel, "the other program has not yet made ",
              addresses.find(site, address),
              "; allocate it outside async_tasks");
  return found->second;
}

Place Cluster::locate(Site site, int64_t address, const View &view) {
  Place place = addresses.find(site, address);
  footprint.assign(address, view);
  if (view.getBytes() && footprint.getRanges().back().end > place.end)
    site.fail(Error::OutOfBounds, "a view of ", view.getBytes(), " bytes at ",
              place, " goes beyond the allocation");
  return place;
}

const Footprint &Cluster::access(Site site, Program &program, int64_t address,
                                 const View &view, const Access &access) {
  Place place = locate(site, address, view);
  program.log.add(site, access, getTask().clock, place, footprint);
  return footprint;
}

void Cluster::excuse(Site site, int64_t address, const View &view) {
  locate(site, address, view);
  getTask().program.log.excuse(footprint);
}

void Cluster::meet(Site site) {
  barrier.arrive(site, getTask(), 1, livePrograms, /*waits=*/true);
  scheduler.suspend(site.caller);
}

uint64_t Cluster::await(Site site, const Queue &queue, int64_t pending) {
  Task &task = getTask();
  Epoch last = queue.getLastBefore(pending);
  if (!task.clock.covers(last)) {
    scheduler.suspend(site.caller, {Wait::Kind::Work, site.where});
    task.clock.join(last);
    task.program.log.finish(last);
  }
  return last.time;
}

void Cluster::writeStores(Caller &caller, Task &task, uint64_t last) {
  std::deque<Store> &stores = task.unwrittenStores;
  for (; !stores.empty() && stores.front().number <= last; stores.pop_front())
    stores.front().transfer.write(caller, stores.front().block.data());
}

void Cluster::poll(Caller &caller) {
  Cluster &cluster = get();
  if (++cluster.polls > kPollsBeforeStores)
    for (Task &task : cluster.scheduler.getTasks())
      if (&task.program == &cluster.getTask().program)
        writeStores(caller, task, task.stores.started);
  cluster.scheduler.suspend(caller, {Wait::Kind::Change});
}

} // namespace graft::tlx::runtime
