//===- Checker.cpp - The state of one launch in checked mode --------------===//

#include "Checker.h"

#include <cstdlib>
#include <cstring>

using namespace graft::cpu;

/// Stands for the address of every atomic where those are not told apart.
static const char kOneLock = 0;

Checker::Checker(const CheckSettings &settings, TensorFinder finder)
    : bounds(settings.uses.size() - 1, finder), settings(settings),
      races(settings.races, settings.threads), isReported(settings.siteCount) {}

void Checker::beginLaunch() {
  size_t slotCount = settings.uses.size() - 1;
  uses.assign(slotCount + 1, settings.uses.back());
  for (size_t slot = 0; slot < slotCount; ++slot) {
    uses.back() |= settings.uses[slot];
    for (size_t other = 0; settings.uses[slot] && other < slotCount; ++other)
      if (settings.uses[other] && bounds.mayOverlap(slot, other))
        uses[slot] |=
            settings.uses[other] |
            (other != slot && settings.uses[other] & kStores ? kStoresTwice
                                                             : 0);
  }
}

void Checker::beginThread(Worker &worker) {
  std::lock_guard<std::mutex> lock(mutex);
  worker.watch = &watches.emplace_front();
}

static History &getHistory(Worker &worker) {
  Watch &watch = *worker.watch;
  auto [x, y, z] = worker.id;
  uint32_t program = x + uint32_t(worker.count[0]) *
                             (y + uint32_t(worker.count[1]) * uint32_t(z));
  for (size_t i = 0; i < watch.historyCount; ++i)
    if (watch.histories[i].getProgram() == program)
      return watch.histories[i];
  if (watch.historyCount == watch.histories.size())
    watch.histories.emplace_back();
  History &history = watch.histories[watch.historyCount++];
  history.begin(program);
  return history;
}

void Checker::fail(Worker &worker, const Finding &finding) {
  mutex.lock();
  if (!fatal)
    fatal = finding;
  mutex.unlock();
  worker.abandon({"check"});
}

void Checker::checkBounds(Worker &worker, const Run &run) {
  int64_t bytes = worker.site.elementBytes;
  int64_t reach = (run.count - 1) * run.strideBytes;
  Bounds::Recent &recent = worker.watch->recent;
  if (bounds.allows(run.origin,
                    {run.address + std::min<int64_t>(reach, 0), bytes,
                     run.count, std::abs(run.strideBytes)},
                    recent))
    return;
  for (int64_t i = 0; i < run.count; ++i) {
    const char *address = run.address + i * run.strideBytes;
    if (bounds.allows(run.origin, {address, bytes}, recent))
      continue;
    Finding finding = Finding::at("bounds", worker, run.lane + i);
    finding.value = run.origin;
    finding.address = address;
    fail(worker, finding);
  }
}

bool Checker::needsOnlyBounds(const Worker &worker, int64_t origin) const {
  uint32_t use = worker.site.use;
  uint32_t others = getUses(origin);
  if (use & kLoads)
    return !(others & (kStores | kUpdates)) ||
           !(settings.races || settings.threads);
  return use & kUpdates && settings.races &&
         !(others & (kLoads | kStores | kObserves));
}

void Checker::check(Worker &worker, const Run &run) {
  uint32_t use = worker.site.use;
  if (use != kAcquires)
    checkBounds(worker, run);
  if (needsOnlyBounds(worker, run.origin))
    return;
  History &history = getHistory(worker);
  uint32_t others = getUses(run.origin);
  bool isLogged = settings.races || settings.threads;
  if (use & kStores)
    isLogged |= settings.overwrites;
  else if (!(use & kLoads))
    isLogged &= use & kUpdates && others & (kLoads | kStores);
  auto release = [&] {
    races.ordering.release(history, run.address, run.strideBytes, run.count);
  };
  Moment now = isLogged ? history.stamp() : Moment();
  // A store to a tensor that the kernel polls may set a flag.
  if (use & kStores && others & kPolls && settings.races)
    release();
  if (isLogged) {
    // Whatever the program has waited for may have come after its own call, and
    // a library's waits are not told at all.
    if (usesOneLock && (history.hasSynchronised || worker.caller))
      races.ordering.acquire(history, &kOneLock, 0, 1);
    if (auto race = races.log(worker, now, history, worker.watch->races, run,
                              others & kLoads))
      fail(worker, *race);
  } else if (run.values) {
    int64_t bytes = worker.site.elementBytes;
    for (int64_t i = 0; i < run.count; ++i)
      std::memcpy(run.address + i * run.strideBytes,
                  run.values + (run.lane + i) * bytes, bytes);
  }
  if (!settings.races) {
    if (use & (kUpdates | kPolls))
      synchronise(worker);
  } else if (use == kAcquires) {
    races.ordering.acquire(history, run.address, run.strideBytes, run.count);
  } else if (use & kReleases && others & kObserves) {
    release();
  }
}

bool Checker::areInBounds(Worker &worker, int64_t slot, const Lanes &lanes) {
  auto least = UINTPTR_MAX;
  uintptr_t most = 0;
  uintptr_t anyBits = 0;
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    auto address = uintptr_t(lanes.addresses[lane]);
    bool isOn = lanes.isOn(lane);
    least = std::min(least, isOn ? address : UINTPTR_MAX);
    most = std::max(most, isOn ? address : 0);
    anyBits |= isOn ? address : 0;
  }
  int64_t bytes = worker.site.elementBytes;
  auto *first = reinterpret_cast<const char *>(least); // NOLINT
  return least > most ||
         (most < kAnchorLimit && anyBits % bytes == 0 &&
          bounds.allows(slot, {first, int64_t(most - least) + bytes},
                        worker.watch->recent));
}

ScatterLog *Checker::getScatterLog(const Worker &worker, int64_t slot) {
  const std::optional<Extent> &extent = bounds.getExtent(slot);
  if (uses[slot] != kStores || !extent || !extent->isDense() ||
      !settings.overwrites)
    return nullptr;
  Elements span = extent->getSpan();
  std::lock_guard<std::mutex> lock(mutex);
  ScatterLog &log =
      scatters
          .try_emplace(slot, span.first, span.bytes, worker.site.elementBytes)
          .first->second;
  return log.isUsable() ? &log : nullptr;
}

void Checker::check(Worker &worker, const int64_t *origins, int64_t originStep,
                    const Lanes &lanes) {
  const auto &[addresses, mask, count, values] = lanes;
  int64_t slot = originStep == 0 ? *origins : kOriginUnknown;
  ScatterLog *scatter =
      slot >= 0 && values ? getScatterLog(worker, slot) : nullptr;
  if ((scatter || (slot >= 0 && needsOnlyBounds(worker, slot))) &&
      areInBounds(worker, slot, lanes)) {
    if (!scatter)
      return;
    uint32_t first = scatter->beginStore(getHistory(worker).stamp(),
                                         worker.site.number, count);
    for (int64_t lane = 0;
         (lane = scatter->storeFresh(lanes, lane, first, races,
                                     worker.watch->races)) < count;
         ++lane)
      check(worker, {slot, addresses[lane], 0, 1, lane, values});
    return;
  }
  auto getStep = [&](int64_t lane) {
    return int64_t(uintptr_t(lanes.addresses[lane]) -
                   uintptr_t(lanes.addresses[lane - 1]));
  };
  for (int64_t first = 0, next = 1; first < count; first = next++) {
    if (!lanes.isOn(first))
      continue;
    int64_t origin = origins[first * originStep];
    int64_t stride = next < count ? getStep(next) : 0;
    while (next < count && lanes.isOn(next) && getStep(next) == stride &&
           origins[next * originStep] == origin)
      ++next;
    // Any two lanes have a stride, but the second may start a longer run.
    if (next - first == 2 && stride != worker.site.elementBytes)
      --next;
    check(worker,
          {origin, addresses[first], stride, next - first, first, values});
  }
}

void Checker::synchronise(Worker &worker) {
  History &history = getHistory(worker);
  races.ordering.release(history, &kOneLock, 0, 1);
  history.hasSynchronised = true;
  if (!usesOneLock)
    usesOneLock = true;
}

void Checker::note(Worker &worker, Event event, int32_t depth) {
  if (settings.threads)
    getHistory(worker).note(event, depth);
}

void Checker::report(Worker &worker, int64_t lane, int64_t code, int64_t value,
                     bool isFatal) {
  std::atomic<bool> &flag = isReported[worker.site.number];
  if (!isFatal && (flag.load(std::memory_order_relaxed) || flag.exchange(true)))
    return;
  Finding finding = Finding::at("check", worker, lane);
  finding.code = code;
  finding.value = value;
  if (isFatal)
    fail(worker, finding);
  std::lock_guard<std::mutex> lock(mutex);
  findings.push_back(finding);
}

std::vector<Finding> Checker::takeFindings() {
  findings.insert(findings.end(), races.meetings.begin(), races.meetings.end());
  if (fatal)
    findings.push_back(*fatal);
  for (Finding &finding : findings)
    if (finding.address || std::strcmp(finding.kind, "bounds") == 0)
      finding.value = bounds.chooseSlot(finding.value, finding.address);
  return std::move(findings);
}

// NOLINTBEGIN(readability-non-const-parameter)
void graft_check_run(Program *program, int64_t origin, char *address,
                     int64_t strideBytes, int64_t count, int64_t lane,
                     const char *values) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->check(
      worker, {origin, address, strideBytes, count, lane, values});
}
// NOLINTEND(readability-non-const-parameter)

void graft_check_lanes(Program *program, const int64_t *origins,
                       int64_t originStep, char *const *addresses,
                       const bool *mask, int64_t count, const char *values) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->check(worker, origins, originStep,
                                {addresses, mask, count, values});
}

void graft_report(Program *program, int64_t lane, int64_t code, int64_t value,
                  int32_t isFatal) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->report(worker, lane, code, value, isFatal);
}

void graft_note(Program *program, Event event, int32_t depth) {
  Worker &worker = Worker::of(program);
  worker.launch->checker->note(worker, event, depth);
}
