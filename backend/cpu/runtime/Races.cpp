//===- Races.cpp - Finds accesses that nothing orders ---------------------===//

#include "Races.h"

#include <cstring>

using namespace graft::cpu;

/// The part of an access that lies in one page, which is locked.
class Races::Visit {
public:
  bool load();
  bool store(bool isRead);

  Races &races;
  const Program &program;
  History &history;
  Local &local;
  Page &page;
  char *memory;
  Stripe stripe;
  Mark mark;
  /// What a store writes to the first element, and how far on the next is.
  const char *values;
  int64_t valueStep;
  int64_t origin;
  std::optional<Finding> &race;

private:
  template <typename Predicate>
  bool meet(const Mark &earlier, size_t first, size_t count, Predicate matters);
  template <typename Predicate>
  void pairLanes(const Mark &earlier, size_t first, size_t count,
                 Predicate matters);
  void noteHandover(const Mark &earlier, size_t element);
  Finding describe(const char *kind, const Mark &earlier, size_t element) const;
  bool wouldChange(size_t element) const {
    return std::memcmp(memory + stripe.getOffset(element),
                       values + int64_t(element) * valueStep,
                       stripe.bytes) != 0;
  }
  void write() const;
};

Finding Races::Visit::describe(const char *kind, const Mark &earlier,
                               size_t element) const {
  size_t offset = stripe.getOffset(element);
  Finding finding = Finding::at(kind, program, mark.getLane(offset));
  finding.value = origin;
  finding.address = memory + offset;
  finding.rival = earlier;
  finding.rival.lane = earlier.getLane(offset);
  return finding;
}

template <typename Predicate>
void Races::Visit::pairLanes(const Mark &earlier, size_t first, size_t count,
                             Predicate matters) {
  Route route = history.getRouteFrom(earlier.time);
  Encounter key{earlier.site, mark.site, route.loop, route.jumps};
  if (!local.recent || local.recent->first != key)
    local.recent = &*local.pairs.try_emplace(key).first;
  LanePairs &known = local.recent->second;
  int32_t theirs = earlier.getLane(stripe.getOffset(first));
  int32_t ours = mark.getLane(stripe.getOffset(first));
  int32_t ourStep = mark.stride < 0 ? -1 : 1;
  bool isInStep = earlier.stride == mark.stride;
  if (isInStep && theirs == ours &&
      known.hasTwins(ours, ours + int32_t(count - 1) * ourStep))
    return;
  for (size_t i = first; i < first + count;
       ++i, ours += ourStep, theirs += ourStep) {
    if (!isInStep)
      theirs = earlier.getLane(stripe.getOffset(i));
    if (!known.isNew(theirs, ours) || !matters(i))
      continue;
    known.add(theirs, ours);
    std::lock_guard<std::mutex> lock(races.mutex);
    if (LanePairs &all = races.pairs[key]; all.isNew(theirs, ours)) {
      all.add(theirs, ours);
      races.meetings.emplace_back(describe("meeting", earlier, i)).route =
          route;
    }
  }
}

/// On a GPU, one thread releases. Whether the others had finished by then
/// depends on layouts, and a greater lane is likelier to be another warp's.
void Races::Visit::noteHandover(const Mark &earlier, size_t element) {
  int32_t lane = earlier.getLane(stripe.getOffset(element));
  int32_t &known = local.handedOver[earlier.site];
  if (lane < known)
    return;
  // Doubling keeps the list short.
  known = 2 * lane + 1;
  std::lock_guard<std::mutex> lock(races.mutex);
  races.meetings.push_back(describe("handover", earlier, element));
}

/// Returns false at a race, in which only the elements that `matter` count.
template <typename Predicate>
bool Races::Visit::meet(const Mark &earlier, size_t first, size_t count,
                        Predicate matters) {
  if (earlier.program == mark.program) {
    if (races.withinPrograms && !history.hasBarrierSince(earlier.time))
      pairLanes(earlier, first, count, matters);
    return true;
  }
  if (races.ordering.precedes({earlier.program, earlier.time}, history)) {
    if (races.withinPrograms && !earlier.isAtomic && matters(first + count - 1))
      noteHandover(earlier, first + count - 1);
    return true;
  }
  for (size_t i = first; i < first + count; ++i) {
    if (matters(i)) {
      race = describe("race", earlier, i);
      return false;
    }
  }
  return true;
}

/// For atomics too.
bool Races::Visit::load() {
  auto isWatched = [&](const Mark &earlier) {
    return races.betweenPrograms || earlier.program == mark.program;
  };
  auto meetStore = [&](const Mark &earlier, size_t first, size_t count) {
    return !isWatched(earlier) || meet(earlier, first, count, [&](size_t i) {
      return mark.isAtomic || !page.changed ||
             page.changed->hasAny(stripe.slice(i, 1));
    });
  };
  bool hasOther = false;
  auto meetSharer = [&](const Mark &earlier, size_t first, size_t count) {
    hasOther |= earlier.program != mark.program || earlier.site != mark.site;
    return earlier.isAtomic == mark.isAtomic || !isWatched(earlier) ||
           meet(earlier, first, count, [](size_t) { return true; });
  };
  if (!page.stores.visit(stripe, meetStore) ||
      !page.sharers[0].visit(stripe, meetSharer))
    return false;
  Layer &layer = page.sharers[hasOther];
  if (!page.sharers[1].visit(stripe, meetSharer))
    return false;
  layer.assign(stripe, mark, local.pools);
  return true;
}

template <size_t Bytes>
static void writeEach(char *to, const Stripe &stripe, const char *values,
                      int64_t step) {
  const size_t stride = stripe.stride;
  for (size_t left = stripe.count; left > 0;
       --left, to += stride, values += step)
    std::memcpy(to, values, Bytes);
}

void Races::Visit::write() const {
  char *to = memory + stripe.offset;
  if (stripe.isDense() && valueStep > 0 && stripe.count > 1) {
    std::memcpy(to, values, stripe.count * stripe.bytes);
    return;
  }
  auto *each = stripe.bytes == 8   ? writeEach<8>
               : stripe.bytes == 4 ? writeEach<4>
               : stripe.bytes == 2 ? writeEach<2>
                                   : writeEach<1>;
  each(to, stripe, values, valueStep);
}

bool Races::Visit::store(bool isRead) {
  auto meetSharer = [&](const Mark &earlier, size_t first, size_t count) {
    return (!races.betweenPrograms && earlier.program != mark.program) ||
           meet(earlier, first, count,
                [&](size_t i) { return earlier.isAtomic || wouldChange(i); });
  };
  auto meetStore = [&](const Mark &earlier, size_t first, size_t count) {
    // So programs that store one value may each load it back.
    if (page.changed && earlier.program != mark.program)
      page.changed->reset(stripe.slice(first, count));
    return meet(earlier, first, count,
                [&](size_t i) { return wouldChange(i); });
  };
  if (!page.stores.visit(stripe, meetStore) ||
      !page.sharers[0].visit(stripe, meetSharer) ||
      !page.sharers[1].visit(stripe, meetSharer))
    return false;
  if (isRead && !page.changed)
    page.changed = local.pools.bitmaps.make();
  if (page.changed)
    page.changed->setChanges(stripe, memory, values, valueStep);
  page.stores.assign(stripe, mark, local.pools);
  page.sharers[0].clear(stripe);
  page.sharers[1].clear(stripe);
  write();
  return true;
}

std::optional<Finding> Races::log(const Program &program, Moment now,
                                  History &history, Local &local,
                                  const Run &run, bool isRead) {
  const int64_t bytes = program.site.elementBytes;
  std::optional<Finding> race;
  // Takes `count` pieces of `size` bytes, which are `stride` apart and aligned.
  auto logPieces = [&](char *address, int64_t stride, int64_t count,
                       int64_t size, int64_t lane, int64_t direction) {
    const char *values = run.values ? run.values + lane * bytes : nullptr;
    while (count > 0) {
      size_t offset = uintptr_t(address) % kPageBytes;
      int64_t inPage = count;
      if (offset + (count - 1) * stride >= kPageBytes)
        inPage = (kPageBytes - 1 - offset) / stride + 1;
      int64_t step = inPage == 1 ? size : stride;
      Page &page = pages.at(address, local.pages);
      Visit visit{*this,
                  program,
                  history,
                  local,
                  page,
                  address - offset,
                  {offset, size_t(step), size_t(inPage), size_t(size)},
                  {now.time, now.program, program.site.number,
                   (program.site.use & kUpdates) != 0, int32_t(lane),
                   int16_t(offset), int16_t(step * direction)},
                  values,
                  size * direction,
                  run.origin,
                  race};
      std::lock_guard<Page> lock(page);
      if (!(values ? visit.store(isRead) : visit.load()))
        return;
      address += inPage * stride;
      count -= inPage;
      if (size == bytes)
        lane += inPage * direction;
      if (values)
        values += inPage * size * direction;
    }
  };
  int64_t stride = run.strideBytes;
  int64_t last = run.count - 1;
  bool isAligned = ((uintptr_t(run.address) | stride) & (bytes - 1)) == 0;
  if (isAligned && (stride > 0 || last == 0))
    logPieces(run.address, stride, run.count, bytes, run.lane, 1);
  else if (isAligned && stride < 0)
    logPieces(run.address + last * stride, -stride, run.count, bytes,
              run.lane + last, -1);
  else
    for (int64_t i = 0; i <= last && !race; ++i)
      logPieces(run.address + i * stride, isAligned ? bytes : 1,
                isAligned ? 1 : bytes, isAligned ? bytes : 1, run.lane + i, 1);
  return race;
}

void Races::addStore(Local &local, const char *address, size_t bytes,
                     Moment moment, int32_t site, int32_t lane) {
  Stripe stripe{uintptr_t(address) % kPageBytes, bytes, 1, bytes};
  Page &page = pages.at(address, local.pages);
  std::lock_guard<Page> lock(page);
  page.stores.visit(stripe, [](const Mark &, size_t, size_t) { return true; });
  page.stores.assign(stripe,
                     {moment.time, moment.program, site, false, lane,
                      int16_t(stripe.offset), int16_t(bytes)},
                     local.pools);
}
