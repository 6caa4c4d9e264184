//===- DescriptorPlaces.cpp - Where a GPU would keep descriptors ----------===//

#include "DescriptorPlaces.h"

namespace graft::tlx::runtime {

/// A ticket has its place in the low half, and its turn in the high half.
static uint32_t getPlace(int64_t ticket) { return uint32_t(ticket); }

int64_t DescriptorPlaces::fill(Site site, const Task &task, const Ring &ring,
                               std::optional<uint32_t> slot) {
  uint32_t turn = turns[ring.first]++;
  int64_t index = slot.value_or(turn) % ring.count;
  auto ticket = int64_t(uint64_t(turn) << 32 | (ring.first + index));
  Content &content = places[getPlace(ticket)];
  if (const Event *copy = findUnordered(content.copies, task.clock))
    site.fail(Error::Race, "the descriptor in place ", index, " of ",
              ring.count, " is overwritten while in use by ", *copy,
              ": nothing makes ", task.makeEvent("new descriptor", site.where),
              " wait for it; await it sooner, or name more places with "
              "allocate_tensor_descriptor");
  content.ticket = ticket;
  content.madeAt = site.where;
  content.copies.clear();
  return ticket;
}

void DescriptorPlaces::checkTicket(Site site, int64_t ticket) const {
  if (ticket == kNoTicket)
    return;
  const Content &content = places.find(getPlace(ticket))->second;
  if (content.ticket != ticket)
    site.fail(Error::Kernel,
              "this descriptor has been overwritten: ", content.madeAt,
              " has since made another in its place");
}

void DescriptorPlaces::addCopy(Site site, int64_t ticket, const Event &copy) {
  checkTicket(site, ticket);
  if (ticket != kNoTicket && site.caller.isChecked())
    keepLatest(places[getPlace(ticket)].copies, copy);
}

} // namespace graft::tlx::runtime
