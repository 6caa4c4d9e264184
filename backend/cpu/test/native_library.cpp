//===- native_library.cpp - What the kernels of test_native.py call -------===//

#include "../include/graft/cpu/Native.h"

#include <algorithm>

using namespace graft::cpu;

static thread_local int32_t otherFiber;

extern "C" {

double mix(Caller &, const char *, const int64_t *constants, int64_t flag,
           int64_t small, float x, double y) {
  return double(constants[0] * flag + constants[1] * small) + x * y;
}

int64_t reverse(Caller &, const char *, const float *block, const bool *mask,
                int64_t size, float *reversed) {
  std::reverse_copy(block, block + size, reversed);
  return std::count(mask, mask + size, true);
}

void copy(Caller &caller, const char *where, const Pointer &to,
          const Pointer &from, int64_t offset) {
  int32_t value;
  caller.load(where, from + offset, &value, sizeof value);
  caller.store(where, to, &value, sizeof value);
}

void describe(Caller &, const char *, const Descriptor &descriptor,
              int64_t *fields) {
  fields[0] = intptr_t(descriptor.base.address);
  fields[1] = descriptor.shape[0];
  fields[2] = descriptor.shape[1];
  fields[3] = descriptor.strides[0];
}

void complain(Caller &caller, const char *where, int64_t error) {
  if (caller.getProgramId(0) == 2)
    caller.fail(where, Error(error), "as asked");
}

int64_t split(Caller &caller, const char *where) {
  int32_t fiber = caller.fork(where);
  otherFiber = std::max(fiber, 0);
  caller.onPoll([](Caller &polling) {
    int32_t next = otherFiber;
    polling.switchTo(next);
    otherFiber = next;
  });
  return fiber < 0;
}

void handOver(Caller &caller, const char *, int64_t fiber) {
  otherFiber = 1 - fiber;
  caller.switchTo(fiber);
}

void finish(Caller &caller, const char *, int64_t fiber) {
  caller.exitTo(fiber);
}

/// Each even program also stands for the next one.
int64_t pair(Caller &caller, const char *where) {
  if (caller.getProgramId(0) % 2)
    caller.leave();
  if (caller.fork(where) >= 0)
    return 0;
  caller.setProgramId(0, caller.getProgramId(0) + 1);
  return 1;
}
}
