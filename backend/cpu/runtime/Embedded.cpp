//===- Embedded.cpp - Launching kernels without Python --------------------===//

#include "Embedded.h"
#include "Features.h"
#include "Launch.h"
#include "Slots.h"
#include "Threads.h"

using namespace graft::cpu;
using namespace graft::cpu::embedded;

std::atomic<uint64_t> embedded::launchCount{0};

struct embedded::Handle {
  std::unique_ptr<LoadedKernel> kernel;
  std::string name, layout;
  size_t scratchBytes;
};

namespace {

const char *fail(std::string message) {
  thread_local std::string kept;
  kept = std::move(message);
  return kept.c_str();
}

template <typename Triple>
std::string spell(const Triple &triple) {
  return "(" + std::to_string(triple[0]) + ", " + std::to_string(triple[1]) +
         ", " + std::to_string(triple[2]) + ")";
}

const char *load(const Description *description, Handle **handle) {
  const std::string name = description->name;
  const std::string missing = findMissingFeatures(description->features);
  if (!missing.empty())
    return fail("this processor lacks " + missing + ", which the kernel " +
                name + " was compiled for; compile the model on this kind of " +
                "processor, or for it");
  std::string error;
  auto kernel =
      loadKernel({description->object, description->objectBytes}, error);
  if (!kernel)
    return fail("cannot load the kernel " + name + ": " + error);
  adoptTorchThreads();
  *handle = new Handle{std::move(kernel), name, description->layout,
                       description->scratchBytes};
  return nullptr;
}

const char *describe(const Handle &handle, const Fault &fault) {
  if (fault.kind == std::string_view("memory"))
    return fail(handle.name + " needs " + std::to_string(handle.scratchBytes) +
                " bytes of scratch memory for each thread; use smaller blocks");
  return fail(std::string(fault.where) + ": in " + handle.name + ", program " +
              spell(fault.program) +
              ": device assertion failed: " + fault.message);
}

const char *launch(Handle *handle, const int64_t *sizes,
                   const Argument *arguments) {
  ProgramId grid;
  double total = 1;
  for (int axis = 0; axis < 3; ++axis) {
    total *= sizes[axis];
    if (!fitsGrid(sizes[axis], total))
      return fail("the grid " + spell(sizes) + " of " + handle->name +
                  " is out of range");
    grid[axis] = sizes[axis];
  }
  if (total == 0)
    return nullptr;

  thread_local std::vector<uint64_t> slots;
  slots.clear();
  uint64_t shape = 0;
  for (char code : handle->layout) {
    const Argument &argument = arguments[slots.size()];
    if (code == 'p') {
      slots.push_back(reinterpret_cast<uint64_t>(argument.pointer));
    } else if (code == 'i' || code == 'b') {
      slots.push_back(code == 'i' ? argument.integer : argument.integer != 0);
      shape = extendShape(shape, slots.back());
    } else {
      slots.push_back(packFloat(code, argument.real));
    }
  }
  Launch launch(*handle->kernel, slots.data(), grid, handle->scratchBytes,
                nullptr);
  launch.plan(shape);
  launchCount.fetch_add(1, std::memory_order_relaxed);
  std::optional<Fault> fault = launch.run();
  return fault ? describe(*handle, *fault) : nullptr;
}

void unload(Handle *handle) { delete handle; }

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const Interface graft_embedded = {
    load, launch, unload};
