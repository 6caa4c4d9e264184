//===- DescriptorPlaces.h - Where a GPU would keep descriptors ------------===//

#ifndef GRAFT_TLX_RUNTIME_DESCRIPTORPLACES_H
#define GRAFT_TLX_RUNTIME_DESCRIPTORPLACES_H

#include "Task.h"

#include <map>
#include <optional>

namespace graft::tlx::runtime {

/// Finds descriptors of one program that are overwritten while they are needed.
/// A ticket names a place, and one of the descriptors that have been in it.
class DescriptorPlaces {
public:
  /// Puts a descriptor in `slot`, or else in the ring's next place, and returns
  /// its ticket.
  int64_t fill(Site site, const Task &task, const Ring &ring,
               std::optional<uint32_t> slot);

  /// Fails if the descriptor has been overwritten.
  void checkTicket(Site site, int64_t ticket) const;

  /// Says that `copy` may read the descriptor until it is over.
  void addCopy(Site site, int64_t ticket, const Event &copy);

private:
  struct Content {
    int64_t ticket = kNoTicket;
    const char *madeAt = nullptr;
    /// Checked mode: each agent's latest copy.
    std::vector<Event> copies;
  };

  std::map<uint32_t, Content> places;
  /// How many descriptors each ring has had, by its first place.
  std::map<int64_t, uint32_t> turns;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_DESCRIPTORPLACES_H
