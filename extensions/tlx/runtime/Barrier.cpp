//===- Barrier.cpp - An mbarrier, as the PTX ISA defines it ---------------===//

#include "Barrier.h"

namespace graft::tlx::runtime {

constexpr int64_t kMaxBytes = (1 << 20) - 1;

void Barrier::arrive(Site site, Task &task, int64_t count, int64_t bytes) {
  if (bytes < 0 || bytes > kMaxBytes - expectedBytes)
    site.fail(Error::Kernel, "wrong byte count: a phase can expect from 0 to ",
              kMaxBytes, " bytes, not ",
              bytes < 0 ? bytes : expectedBytes + bytes);
  if (count > arrivals - arrived)
    site.fail(Error::Kernel, "too many arrivals: ", count, " more at ", *this);
  join(site, task, task.makeEvent("arrival", site.where));
  arrived += count;
  expectedBytes += bytes;
  if (bytes)
    expectedAt = site.where;
  settle(site);
}

Event Barrier::addCopy(Site site, Task &task, const Copy &copy) {
  Event event{"copy", site.where, task.name, getTime()};
  ++event.end.time;
  join(site, task, event);
  copies.push_back(copy);
  copiedBytes += copy.transfer.getView().getBytes();
  copiedAt = site.where;
  settle(site);
  return event;
}

void Barrier::join(Site site, Task &task, const Event &event) {
  if (site.caller.isChecked() && !task.clock.covers(allocation.end))
    site.fail(Error::Race, place, " may not exist yet: nothing makes ", event,
              " wait for ", allocation);
  if (const Event *earlier = findUnordered(last, task.clock))
    site.fail(Error::Race,
              event.end.agent == origin.agent ? "wrong byte count"
                                              : "too many arrivals",
              " in some schedules: ", event, " may count towards phase ",
              phase - 1, " of ", place, " or the next, since nothing makes it ",
              "wait for ", *earlier);
  if (site.caller.isChecked())
    current.push_back(event);
  task.releaseTo(gathered);
}

void Barrier::settle(Site site) {
  if (arrived < arrivals)
    return;
  if (copiedBytes > expectedBytes)
    site.fail(Error::Kernel, "wrong byte count at ", *this);
  if (!expectedBytes)
    completePhase(site.caller);
}

void Barrier::completePhase(Caller &caller) {
  if (const Event *wait = findUnordered(waits, gathered))
    Site{caller, wait->where}.fail(
        Error::Race, *wait, " may miss its phase: nothing keeps ",
        current.back(), " from completing phase ", phase, " of ", place,
        " first, and the wait would then not pass");
  ++phase;
  if (!copies.empty())
    gathered.join(getTime());
  released = gathered;
  arrived = expectedBytes = copiedBytes = 0;
  expectedAt = copiedAt = nullptr;
  copies.clear();
  beforeLast.swap(last);
  last.swap(current);
  current.clear();
  waits.clear();
}

void Barrier::admit(Site site, Task &task) {
  Event wait = task.makeEvent("wait", site.where);
  if (const Event *earlier = findUnordered(beforeLast, task.clock))
    site.fail(Error::Race, wait, " may pass too soon: nothing makes it follow ",
              *earlier, " in phase ", phase - 2, " of ", place,
              ", and it would pass before that too");
  task.clock.join(released);
  if (site.caller.isChecked())
    keepLatest(waits, wait);
}

void Barrier::checkIdle(Caller &caller, const char *occasion) const {
  if (copiedAt)
    Site{caller, copiedAt}.fail(Error::Race, occasion,
                                " before this copy is awaited at ", *this);
}

void Barrier::describe(std::string &text) const {
  append(text, place, ", which is in phase ", phase, " with ", arrived, " of ",
         arrivals, " arrivals");
  if (expectedBytes || copiedBytes)
    describeBytes(text);
}

void Barrier::describeBytes(std::string &text) const {
  bool isShort = arrived == arrivals && copiedBytes < expectedBytes;
  append(text, isShort ? " and a wrong byte count, or a missing copy" : "",
         ": ", expectedBytes, " bytes are expected");
  if (expectedAt)
    append(text, " (at ", expectedAt, ")");
  append(text, ", and copies bring ", copiedBytes);
  if (copiedAt)
    append(text, " (at ", copiedAt, ")");
}

} // namespace graft::tlx::runtime
