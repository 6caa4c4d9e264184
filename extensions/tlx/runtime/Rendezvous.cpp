//===- Rendezvous.cpp - A barrier that has no phases to choose from -------===//

#include "Rendezvous.h"

namespace graft::tlx::runtime {

void Rendezvous::arrive(Site site, Task &task, int64_t count, int64_t total,
                        bool waits) {
  if (arrived && total != needed)
    site.fail(Error::Kernel, "this arrival counts on ", total, " ", unit,
              ", unlike ", current.back(), " at ", *this);
  needed = total;
  if (count > needed - arrived)
    site.fail(Error::Kernel, "too many arrivals: ", count, " more at ", *this);
  Event event = task.makeEvent("arrival", site.where);
  const Event *earlier = findUnordered(last, task.clock);
  if (earlier && site.caller.isChecked())
    site.fail(Error::Race, "too many arrivals in some schedules: ", event,
              " may count towards an earlier round of ", *this,
              ", since nothing makes it wait for ", *earlier);
  current.push_back(event);
  task.releaseTo(gathered);
  arrived += count;
  if (waits) {
    waiters.push_back(&task);
    task.wait = {Wait::Kind::Rendezvous, site.where, nullptr, 0, this};
  }
  openIfComplete();
}

void Rendezvous::excuseOne() {
  if (!arrived)
    return;
  --needed;
  openIfComplete();
}

void Rendezvous::openIfComplete() {
  if (arrived < needed)
    return;
  for (Task *task : waiters) {
    task->clock.join(gathered);
    task->wait = {};
  }
  ++round;
  arrived = 0;
  gathered = {};
  waiters.clear();
  last.swap(current);
  current.clear();
}

void Rendezvous::describe(std::string &text) const {
  append(text, name);
  if (number >= 0)
    append(text, " ", number);
  append(text, ", which is in round ", round, " with ", arrived, " of ", needed,
         " ", unit);
}

} // namespace graft::tlx::runtime
