//===- CopyCalls.cpp - Asynchronous copies --------------------------------===//
//
// A copy into a buffer poisons it at once, and fills it when it is awaited. A
// store reads its buffer at once, and writes when it is awaited.
//
//===----------------------------------------------------------------------===//

#include "Cluster.h"

namespace graft::tlx::runtime {

/// Bounds the memory of a task that never waits for its stores to write.
constexpr size_t kMaxUnwrittenStores = 64;

GRAFT_TLX_CALL void tlxAsyncLoad(Caller &caller, const char *where,
                                 const View &view, int64_t address,
                                 const char *block) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  Event event{"copy", where, task.name, task.groups.getNext()};
  task.program.memory.poison(
      cluster.access({caller, where}, task.program, address, view,
                     {event, /*writes=*/true, /*isAsync=*/true}));
  task.unwrittenCopies.push_back(
      {event.end.time, address, view, {block, block + view.getBytes()}});
}

GRAFT_TLX_CALL void tlxCommitGroup(Caller &, const char *) {
  ++Cluster::get().getTask().groups.started;
}

GRAFT_TLX_CALL void tlxWaitGroup(Caller &caller, const char *where,
                                 int64_t pending) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  uint64_t last = cluster.await({caller, where}, task.groups, pending);
  std::deque<GroupCopy> &copies = task.unwrittenCopies;
  for (; !copies.empty() && copies.front().group <= last; copies.pop_front())
    task.program.memory.write(copies.front().address, copies.front().view,
                              copies.front().block.data());
}

GRAFT_TLX_CALL int64_t tlxFillPlace(Caller &caller, const char *where,
                                    const Ring &ring, int64_t slot) {
  Task &task = Cluster::get().getTask();
  return task.program.descriptors.fill({caller, where}, task, ring, slot);
}

GRAFT_TLX_CALL int64_t tlxFillNextPlace(Caller &caller, const char *where,
                                        const Ring &ring) {
  Task &task = Cluster::get().getTask();
  return task.program.descriptors.fill({caller, where}, task, ring, {});
}

GRAFT_TLX_CALL void tlxUseDescriptor(Caller &caller, const char *where,
                                     int64_t ticket) {
  Program &program = Cluster::get().getTask().program;
  program.descriptors.checkTicket({caller, where}, ticket);
}

static void startLoad(Site site, Program &program, const Transfer &transfer,
                      int64_t ticket, int64_t address, int64_t barrier) {
  Cluster &cluster = Cluster::get();
  Event event = cluster.getBarrier(site, program, barrier)
                    .addCopy(site, cluster.getTask(), {address, transfer});
  cluster.getTask().program.descriptors.addCopy(site, ticket, event);
  program.memory.poison(
      cluster.access(site, program, address, transfer.getView(),
                     {event, /*writes=*/true, /*isAsync=*/true}));
}

GRAFT_TLX_CALL void tlxDescriptorLoad(Caller &caller, const char *where,
                                      const Box &box,
                                      const cpu::Descriptor &descriptor,
                                      int64_t ticket, int64_t address,
                                      int64_t barrier, int64_t multicast,
                                      int64_t targets, int64_t i0, int64_t i1,
                                      int64_t i2, int64_t i3, int64_t i4) {
  Site site{caller, where};
  Cluster &cluster = Cluster::get();
  Transfer transfer =
      Transfer::ofBox(site, descriptor, box, {i0, i1, i2, i3, i4},
                      /*isStore=*/false);
  if (!multicast)
    return startLoad(site, cluster.getTask().program, transfer, ticket, address,
                     barrier);
  for (int64_t rank = 0; rank < 32; ++rank)
    if (targets >> rank & 1)
      startLoad(site, cluster.getProgram(site, rank), transfer, ticket, address,
                barrier);
}

GRAFT_TLX_CALL void tlxBulkLoad(Caller &caller, const char *where,
                                const View &view, const cpu::Pointer &pointer,
                                int64_t address, int64_t bytes,
                                int64_t barrier) {
  Site site{caller, where};
  Program &program = Cluster::get().getTask().program;
  Transfer transfer = Transfer::ofBytes(site, pointer, bytes, address, view);
  if (bytes)
    startLoad(site, program, transfer, kNoTicket, address, barrier);
  // A kernel loads the whole of a ragged vector, and masks the rest later.
  Cluster::get().excuse(site, address, view);
}

static void startStore(Site site, const Transfer &transfer, int64_t ticket,
                       int64_t address) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  const View &view = transfer.getView();
  Event event{"store", site.where, task.name, task.stores.getNext()};
  task.program.descriptors.addCopy(site, ticket, event);
  cluster.access(site, task.program, address, view,
                 {event, /*writes=*/false, /*isAsync=*/true});
  uint64_t number = ++task.stores.started;
  task.unwrittenStores.push_back(
      {number, transfer, std::vector<char>(view.getBytes())});
  task.program.memory.read(address, view,
                           task.unwrittenStores.back().block.data());
  if (number > kMaxUnwrittenStores)
    Cluster::writeStores(site.caller, task, number - kMaxUnwrittenStores);
}

GRAFT_TLX_CALL void tlxDescriptorStore(Caller &caller, const char *where,
                                       const Box &box,
                                       const cpu::Descriptor &descriptor,
                                       int64_t ticket, int64_t address,
                                       int64_t i0, int64_t i1, int64_t i2,
                                       int64_t i3, int64_t i4) {
  Site site{caller, where};
  startStore(site,
             Transfer::ofBox(site, descriptor, box, {i0, i1, i2, i3, i4},
                             /*isStore=*/true),
             ticket, address);
}

GRAFT_TLX_CALL void tlxBulkStore(Caller &caller, const char *where,
                                 const View &view, const cpu::Pointer &pointer,
                                 int64_t address, int64_t bytes) {
  Site site{caller, where};
  startStore(site, Transfer::ofBytes(site, pointer, bytes, address, view),
             kNoTicket, address);
}

GRAFT_TLX_CALL void tlxStoreWait(Caller &caller, const char *where,
                                 int64_t pending, int64_t readOnly) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  uint64_t last = cluster.await({caller, where}, task.stores, pending);
  if (!readOnly)
    Cluster::writeStores(caller, task, last);
}

} // namespace graft::tlx::runtime
