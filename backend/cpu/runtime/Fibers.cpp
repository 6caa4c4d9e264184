//===- Fibers.cpp - Copies of a program that take turns on one thread -----===//

#include "Fibers.h"

#include <algorithm>
#include <alloca.h>
#include <cstring>

using namespace graft::cpu;

void Fibers::start(Worker &newWorker, void *base, size_t bytes) {
  worker = &newWorker;
  stackBase = static_cast<char *>(base);
  scratchBytes = bytes;
  running = 0;
  for (Fiber &fiber : fibers)
    fiber.isLive = false;
  fibers[0].isLive = true;
  fibers[0].scratch = worker->scratch;
}

int32_t Fibers::findFree() {
  int32_t number = 0;
  while (exists(number))
    ++number;
  if (size_t(number) == fibers.size())
    fibers.emplace_back();
  return number;
}

int32_t Fibers::fork() {
  const int32_t number = findFree();
  Fiber &copy = fibers[number];
  copy.scratch = copy.ownScratch.reserve(scratchBytes);
  if (!copy.scratch)
    return kNoMemory;
  copy.isLive = true;
  std::memcpy(copy.scratch, worker->scratch, worker->liveScratchBytes);
  if (setjmp(copy.registers))
    return kInCopy;
  save(copy);
  return number;
}

bool Fibers::exists(int32_t fiber) const {
  return size_t(fiber) < fibers.size() && fibers[fiber].isLive;
}

void Fibers::switchTo(int32_t fiber) {
  if (fiber == running)
    return;
  if (setjmp(fibers[running].registers))
    return;
  save(fibers[running]);
  resume(fiber);
}

void Fibers::exitTo(int32_t fiber) {
  fibers[running].isLive = false;
  shareState();
  resume(fiber);
}

void Fibers::shareState() {
  for (Fiber &fiber : fibers)
    if (fiber.isLive && fiber.id == worker->programId())
      fiber.state = worker->current;
}

void Fibers::save(Fiber &fiber) {
  fiber.id = worker->programId();
  shareState();
  fiber.frames.assign(static_cast<char *>(__builtin_frame_address(0)),
                      stackBase);
}

void Fibers::resume(int32_t number) {
  running = number;
  Fiber &fiber = fibers[number];
  std::copy(fiber.id.begin(), fiber.id.end(), worker->id);
  worker->current = fiber.state;
  worker->scratch = fiber.scratch;
  // `restore` must run below the frames that it writes.
  void *gap = alloca(fiber.frames.size());
  asm volatile("" : : "r"(gap) : "memory");
  restore(fiber);
}

void Fibers::restore(Fiber &fiber) {
  std::memcpy(stackBase - fiber.frames.size(), fiber.frames.data(),
              fiber.frames.size());
  std::longjmp(fiber.registers, 1);
}
