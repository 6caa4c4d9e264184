//===- KernelABI.h - Contract between graft-cpu and the launcher ----------===//
//
// The command line:
//
//   graft-cpu INPUT -o PREFIX [--triple=T] [--cpu=C] [--features=+a,-b]
//             [--check [--checks=a,b]] [--general] [--no-fp-fusion]
//             [--exact-dots] [--keep=loops,llir,asm]
//   graft-cpu --print-host        {"triple": , "cpu": , "features": } on stdout
//
// INPUT ("-" for stdin) is generic TTIR. The target defaults to the host.
// `--check` selects checked mode and `--general` sends every access down the
// gather and scatter path. Diagnostics go through graft/Support/Report.h.
//
//   PREFIX.o      a relocatable ELF object (PIC, small code model)
//   PREFIX.json   {"name": the kernel's, "scratch_bytes": N, "cpu_writes":
//                 [[a slot that may be written through, "FILE:LINE"], ...],
//                 "cpu_calls": [[a library, a function of it], ...],
//                 "cpu_checks": {"sites": [what each Site's number stands
//                 for], "sources": [likewise for the codes of reports], "uses":
//                 [the bits of Use for each slot, and for all other memory],
//                 "dots": [the small ones], "at": the kernel's place}},
//                 which is added to the kernel's metadata
//   PREFIX.STAGE  the text of each stage in `--keep`, for `kernel.asm`
//
// The object defines `graft_kernel`. It may leave undefined only the functions
// declared below and in Products/ProductABI.h, memcpy, memmove, memset, libm's
// functions and the fp16 conversion helpers. It has no constructors and no
// thread-local data, and uses at most 256 KiB of stack.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_KERNELABI_H
#define GRAFT_CPU_RUNTIME_KERNELABI_H

#include <cstddef>
#include <cstdint>

namespace graft::cpu {

constexpr const char *kEntrySymbol = "graft_kernel";
constexpr size_t kScratchAlignment = 128;
constexpr int kMaxDescriptorRank = 5;

/// Each page of this size belongs to one stripe, which has a lock.
constexpr uint64_t kStripeBytes = 4096;
constexpr uint64_t kStripes = 128;
constexpr uint64_t getStripe(uint64_t address) {
  return (address / kStripeBytes ^ address / kStripeBytes / kStripes) %
         kStripes;
}

/// The most that a vector of updates may hold, and a run.
constexpr uint64_t kMaxUpdateLanes = 64;
constexpr uint64_t kMaxUpdateBytes = 256;
constexpr uint64_t kMaxRunBytes = 4096;

/// Describes the atomic that calls `graft_queue_updates`.
struct UpdateKind {
  /// For the kernel's UpdateApplier. It is below `kVectorUpdate`.
  uint8_t number;
  uint8_t elementBytes;
  uint8_t width;
  /// Whether it may wait for the end of the launch, while nothing observes.
  uint8_t isDeferred;
  /// Whether it is a deferred sum of integers of 32 or 64 bits, and the kernel
  /// queues no other operation or type.
  uint8_t mayTotal;
};

/// `target` is an address, with the number of a kind at `kUpdateKindShift`.
/// `operand` has one element's bits or, if the number has `kVectorUpdate`
/// added, the address of an UpdateVector.
struct Update {
  uint64_t target;
  uint64_t operand;
};
constexpr int kUpdateKindShift = 56;
constexpr uint64_t kVectorUpdate = 128;

/// Updates of neighbours. Lane 0 is at `origin`, whether it is on or not.
struct UpdateVector {
  uint64_t origin;
  const char *values;
  /// A bit for each lane that is on, for each vector of the kind's width.
  uint64_t lanes;
  /// Where the last element ends.
  uint64_t end;
};

/// A kernel's function that makes one or more updates in order, with atomic
/// instructions only if `isAtomic` is not 0.
using UpdateApplier = void (*)(const Update *first, const Update *end,
                               int32_t isAtomic);

/// How much work a thread does between two calls of `graft_pause`. One element
/// of a sum takes 1.
constexpr int64_t kFuel = 1 << 20;
/// A position names at most this many loops, the innermost.
constexpr int kMaxReportedLoops = 8;

/// What a checked access does.
enum Use : uint32_t {
  kLoads = 1,
  kStores = 2,
  /// An atomic that writes.
  kUpdates = 4,
  /// A load that races with nothing, such as a volatile or an atomic one.
  kPolls = 8,
  kReleases = 16,
  /// It is followed by the same addresses with `kAcquires`.
  kObserves = 32,
  kAcquires = 64,
  /// Only in "uses": more than one op stores to the tensor.
  kStoresTwice = 128
};

/// What else orders the accesses of one program.
enum Event : int32_t { kBarrier, kLoopEntry, kTrip, kLoopExit };

/// The op that is calling the checker. `text`, `depth` and `trips` are as for
/// `graft_pause`.
struct Site {
  const char *text = "";
  const int64_t *trips = nullptr;
  int32_t depth = 0;
  /// In "sites", or -1 for the call of a library.
  int32_t number = -1;
  uint32_t use = 0;
  int32_t elementBytes = 1;
};

class Caller;

/// One point of the grid.
struct Program {
  int32_t id[3];
  int32_t count[3];
  /// `scratch_bytes` of uninitialised memory that only this thread uses.
  void *scratch;
  /// What is left of `kFuel`, for the thread's next program.
  int64_t fuel = kFuel;
  /// Null until `graft_open_queues`. The second is where the kernel puts the
  /// operands for `graft_queue_updates`.
  void *queues = nullptr;
  char *nextValues = nullptr;
  /// What `graft_use_stripe` has been called for.
  bool usesStripe[kStripes] = {};
  bool usesAnyStripe = false;

  /// The addresses of the functions in "cpu_calls", and their first argument.
  void *const *functions = nullptr;
  Caller *caller = nullptr;
  /// Set before such a call: how much of `scratch` a fork must copy. The call
  /// may return in the copy, so `scratch` is read again after it.
  int64_t liveScratchBytes = 0;

  /// Set before the calls of the checker that one op makes.
  Site site;
  /// Whether this program has called `graft_report` for a hazard.
  bool hasHazard = false;
};

/// Runs one program. `slots` has one entry for each argument of the `tt.func`,
/// with the value's own bits in the low bytes (0 or 1 for `i1`). The slot of a
/// `!tt.tensordesc` points to a HostDescriptor.
using KernelEntry = void (*)(const uint64_t *slots, Program *program);

/// A tensor descriptor made on the host. Strides count elements.
struct HostDescriptor {
  void *base;
  int64_t shape[kMaxDescriptorRank];
  int64_t strides[kMaxDescriptorRank];
  int64_t padWithNaN;
  int64_t roundToTF32;
};

/// How `graft_print` reads elements. Narrow floats are widened to 32 bits first
/// unless printed in hex, and `i1` takes a byte.
enum class PrintKind : int32_t { Signed, Unsigned, Float, Pointer, Hex };

/// The `origin` of a checked access is the slot that its pointer derives from,
/// or one of these.
constexpr int32_t kOriginUnknown = -1;
/// Made by arithmetic that may have left the tensor, so it has no known bounds.
constexpr int32_t kOriginComputed = -2;
/// Plus an address below `kAnchorLimit`, which the kernel has loaded or was
/// given as an integer: the pointer derives from that address.
constexpr int64_t kOriginAnchor = -(int64_t{1} << 60);
constexpr int64_t kAnchorLimit = int64_t{1} << 57;

} // namespace graft::cpu

// A callback that finds a fault does not return: it abandons the program, and
// the launch raises. `where` is "file:line".
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// Prints one operand, dense and row-major in `data`. `operand` is -1 if there
/// is only one, and `data` is null if there is none.
void graft_print(graft::cpu::Program *program, const char *prefix,
                 int32_t operand, graft::cpu::PrintKind kind,
                 int32_t elementBytes, int32_t rank, const int32_t *shape,
                 const void *data);

/// Reports a failed `tt.assert`.
[[noreturn]] void graft_assert_failed(graft::cpu::Program *program,
                                      const char *where, const char *message);

/// Called when the fuel is spent. It leaves if the launch has failed or is
/// interrupted. The other arguments are a position: `text` is "file:line", with
/// a line "call file:line" for each caller and then "loop file:line" for each
/// of the `depth` loops around it, innermost first. `trips` count from 0.
void graft_pause(graft::cpu::Program *program, const char *text, int32_t depth,
                 const int64_t *trips);

/// Called on each trip of a `while` loop that holds an atomic or a volatile
/// load. It pauses, and gives way to other threads.
void graft_yield(graft::cpu::Program *program, const char *text, int32_t depth,
                 const int64_t *trips);

/// Comes before the thread's first atomic instruction that writes to a stripe.
void graft_use_stripe(graft::cpu::Program *program, uint64_t stripe);

/// Comes before the thread's first queued update. `tensors` has an address in
/// each tensor that the kernel queues updates for.
void graft_open_queues(graft::cpu::Program *program,
                       graft::cpu::UpdateApplier applier,
                       const void *const *tensors, int32_t count);

/// Queues the lanes that have a bit in `on`. `starts` has a bit for lane 0, and
/// for each lane whose element does not follow that of the lane before it.
void graft_queue_updates(graft::cpu::Program *program,
                         const graft::cpu::UpdateKind *kind,
                         const uint64_t *addresses, uint64_t on,
                         uint64_t starts);

/// Queues a run of neighbours. Its operands come after `skipped` bytes, and lie
/// in whole vectors.
void graft_queue_run(graft::cpu::Program *program,
                     const graft::cpu::UpdateKind *kind, uint64_t address,
                     uint64_t bytes, uint64_t skipped);

/// Makes the queued updates now. Otherwise they may wait for the launch's end.
void graft_apply_updates(graft::cpu::Program *program);

/// Starts each program that may learn of another launch's progress. Until the
/// thread has done its part, no other thread defers an update.
void graft_observe(graft::cpu::Program *program);

/// A steady clock, for the timeout of `tt.atomic_poll`.
int64_t graft_nanoseconds();

// Checked mode. Each call is about the Program's `site`. A lane is an index in
// the row-major order of a block, and `values`, which only a store has, is that
// whole block. The checker makes a store itself.

/// Comes before an access to `count` lanes from `lane` on, which are active and
/// `strideBytes` apart.
void graft_check_run(graft::cpu::Program *program, int64_t origin,
                     char *address, int64_t strideBytes, int64_t count,
                     int64_t lane, const char *values);

/// Comes before an access to any `addresses`. `origins` has an entry for each
/// lane if `originStep` is 1, and one for all if it is 0. `mask` may be null.
void graft_check_lanes(graft::cpu::Program *program, const int64_t *origins,
                       int64_t originStep, char *const *addresses,
                       const bool *mask, int64_t count, const char *values);

/// Reports what a `graft.check` found.
void graft_report(graft::cpu::Program *program, int64_t lane, int64_t code,
                  int64_t value, int32_t isFatal);

/// `depth` counts the loops around the loop that the event is about.
void graft_note(graft::cpu::Program *program, graft::cpu::Event event,
                int32_t depth);
}
// NOLINTEND(readability-identifier-naming)

#endif // GRAFT_CPU_RUNTIME_KERNELABI_H
