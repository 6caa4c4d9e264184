//===- BufferCalls.cpp - What threads and dots do with buffers ------------===//

#include "Cluster.h"

namespace graft::tlx::runtime {

/// A task that loads this often may be polling a buffer.
constexpr uint64_t kLoadsBetweenPolls = 256;

GRAFT_TLX_CALL void tlxAlloc(Caller &, const char *where, const Array &tiles,
                             int64_t address) {
  Cluster::get().addresses.declare(where, "buffer", address, tiles);
}

GRAFT_TLX_CALL int64_t tlxIndex(Caller &, const char *where, const Array &array,
                                int64_t base, int64_t index) {
  return Cluster::get().addresses.index(where, base, index, array);
}

GRAFT_TLX_CALL void tlxLoad(Caller &caller, const char *where, const View &view,
                            int64_t address, char *block) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  cluster.access({caller, where}, task.program, address, view,
                 {task.makeEvent("read", where), /*writes=*/false,
                  /*isAsync=*/false});
  task.program.memory.read(address, view, block);
  if (++cluster.loads % kLoadsBetweenPolls == 0)
    Cluster::poll(caller);
}

GRAFT_TLX_CALL void tlxStore(Caller &caller, const char *where,
                             const View &view, int64_t address,
                             const char *block) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  cluster.access({caller, where}, task.program, address, view,
                 {task.makeEvent("write", where), /*writes=*/true,
                  /*isAsync=*/false});
  task.program.memory.write(address, view, block);
}

/// Reads an operand of the dot that `tlxStartDot` is about to start.
GRAFT_TLX_CALL void tlxLoadOperand(Caller &caller, const char *where,
                                   const View &view, int64_t address,
                                   char *block) {
  Cluster &cluster = Cluster::get();
  Task &task = cluster.getTask();
  cluster.access({caller, where}, task.program, address, view,
                 {{"dot", where, task.name, task.dots.getNext()},
                  /*writes=*/false,
                  /*isAsync=*/true});
  task.program.memory.read(address, view, block);
}

GRAFT_TLX_CALL void tlxStartDot(Caller &, const char *) {
  ++Cluster::get().getTask().dots.started;
}

GRAFT_TLX_CALL void tlxDotWait(Caller &caller, const char *where,
                               int64_t pending) {
  Cluster &cluster = Cluster::get();
  cluster.await({caller, where}, cluster.getTask().dots, pending);
}

} // namespace graft::tlx::runtime
