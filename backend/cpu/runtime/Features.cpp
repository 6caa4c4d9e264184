//===- Features.cpp - Which instructions this processor runs --------------===//

#include "Features.h"

#include <cstdint>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace {

/// Some bits of a word that the processor or the system reports.
struct Group {
  uint64_t word;
  std::vector<std::pair<int, std::string_view>> features;
};

#if defined(__x86_64__)

enum Register { Eax, Ebx, Ecx, Edx };
/// The bits of XCR0 that say that the system saves a kind of register.
enum State : uint32_t {
  Plain = 0,
  Avx = 0x6,
  Avx512 = 0xe6,
  Amx = 0x60000,
  Apx = 0x80000
};

uint32_t cpuid(uint32_t leaf, uint32_t subleaf, Register wanted) {
  uint32_t r[4] = {};
  __get_cpuid_count(leaf, subleaf, &r[Eax], &r[Ebx], &r[Ecx], &r[Edx]);
  return r[wanted];
}

uint32_t usable(uint32_t leaf, uint32_t subleaf, Register wanted, State state) {
  uint32_t saved = 0;
  if (cpuid(1, 0, Ecx) & bit_OSXSAVE)
    asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & state) == state ? cpuid(leaf, subleaf, wanted) : 0;
}

std::vector<Group> readGroups() {
  constexpr uint32_t kExtended = 0x80000001;
  const bool hasAvx10 = usable(7, 1, Edx, Avx512) >> 19 & 1;
  const uint32_t avx10Version = hasAvx10 ? cpuid(0x24, 0, Ebx) & 0xff : 0;
  // clang-format off
  return {
      {usable(1, 0, Ecx, Plain),
       {{0, "sse3"}, {9, "ssse3"}, {13, "cx16"}, {19, "sse4.1"}, {20, "sse4.2"},
        {22, "movbe"}, {23, "popcnt"}}},
      {usable(1, 0, Ecx, Avx), {{12, "fma"}, {28, "avx"}, {29, "f16c"}}},
      {usable(7, 0, Ebx, Plain), {{3, "bmi"}, {8, "bmi2"}}},
      {usable(7, 0, Ebx, Avx), {{5, "avx2"}}},
      {usable(7, 0, Ebx, Avx512),
       {{16, "avx512f"}, {17, "avx512dq"}, {21, "avx512ifma"}, {28, "avx512cd"},
        {30, "avx512bw"}, {31, "avx512vl"}}},
      {usable(7, 0, Ecx, Plain), {{8, "gfni"}}},
      {usable(7, 0, Ecx, Avx512),
       {{1, "avx512vbmi"}, {6, "avx512vbmi2"}, {11, "avx512vnni"},
        {12, "avx512bitalg"}, {14, "avx512vpopcntdq"}}},
      {usable(7, 0, Edx, Avx512), {{23, "avx512fp16"}}},
      {usable(7, 0, Edx, Amx),
       {{22, "amx-bf16"}, {24, "amx-tile"}, {25, "amx-int8"}}},
      {usable(7, 1, Eax, Avx), {{4, "avxvnni"}, {23, "avxifma"}}},
      {usable(7, 1, Eax, Avx512), {{5, "avx512bf16"}}},
      {usable(7, 1, Eax, Amx), {{21, "amx-fp16"}}},
      {usable(7, 1, Edx, Avx),
       {{4, "avxvnniint8"}, {5, "avxneconvert"}, {10, "avxvnniint16"}}},
      {usable(7, 1, Edx, Apx), {{21, "egpr"}, {21, "ndd"}}},
      {avx10Version >= 2, {{0, "avx10.2"}}},
      {usable(kExtended, 0, Ecx, Plain),
       {{5, "lzcnt"}, {6, "sse4a"}, {21, "tbm"}}},
      {usable(kExtended, 0, Ecx, Avx), {{11, "xop"}, {16, "fma4"}}}};
  // clang-format on
}

#else

std::vector<Group> readGroups() {
  // clang-format off
  return {
      {getauxval(AT_HWCAP),
       {{8, "lse"}, {10, "fullfp16"}, {12, "rdm"}, {14, "complxnum"},
        {15, "rcpc"}, {17, "sha3"}, {20, "dotprod"}, {22, "sve"},
        {23, "fp16fml"}, {26, "rcpc-immo"}}},
      {getauxval(AT_HWCAP2),
       {{1, "sve2"}, {8, "fptoint"}, {13, "i8mm"}, {14, "bf16"}, {34, "cssc"},
        {36, "sve2p1"}, {43, "mops"}}}};
  // clang-format on
}

#endif

} // namespace

std::string graft::cpu::findMissingFeatures(std::string_view features) {
  static const std::vector<Group> groups = readGroups();
  const std::string wanted = "," + std::string(features) + ",";
  std::string missing;
  for (const Group &group : groups)
    for (auto [bit, name] : group.features)
      if (!(group.word >> bit & 1) &&
          wanted.find("," + std::string(name) + ",") != std::string::npos)
        missing.append(missing.empty() ? "" : ", ").append(name);
  return missing;
}
