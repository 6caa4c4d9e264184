//===- Loader.cpp - Links a kernel's object file into this process --------===//
//
// The image has three page-aligned parts: code and call stubs, constants and
// the address table, then writable data. Every symbol gets a table entry and a
// stub, so nothing depends on how far away the system's libraries are mapped.
//
//===----------------------------------------------------------------------===//

#include "Loader.h"
#include "Half.h"
#include "Products/ProductABI.h"

#include <cerrno>
#include <dlfcn.h>
#include <elf.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

using namespace graft::cpu;

namespace {

constexpr size_t kStubBytes = 16;
constexpr size_t kMaxImageBytes = size_t(1) << 30;

size_t alignTo(size_t value, size_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

template <typename T>
void put(char *place, T value) {
  std::memcpy(place, static_cast<const void *>(&value), sizeof value);
}

bool fitsSigned(int64_t value, int bits) {
  return value >= -(int64_t(1) << (bits - 1)) && value < int64_t(1)
                                                             << (bits - 1);
}

/// The addresses that a relocation is computed from. `symbol` and `stub`
/// include the addend.
struct Fixup {
  char *place;
  int64_t symbol;
  int64_t stub;
  int64_t tableEntry;
  int64_t addend;

  int64_t here() const { return reinterpret_cast<int64_t>(place); }
  bool putRelative32(int64_t target) const {
    put(place, int32_t(target - here()));
    return fitsSigned(target - here(), 32);
  }
};

#if defined(__x86_64__)

constexpr int kMachine = EM_X86_64;

void writeStub(char *stub, const void *target) {
  constexpr unsigned char jump[] = {0xff, 0x25, 0, 0, 0, 0}; // jmp *0(%rip)
  std::memcpy(stub, jump, sizeof jump);
  put(stub + 6, target);
}

bool relocate(uint32_t type, const Fixup &fixup) {
  switch (type) {
  case R_X86_64_64:
    put(fixup.place, fixup.symbol);
    return true;
  case R_X86_64_PC64:
    put(fixup.place, fixup.symbol - fixup.here());
    return true;
  case R_X86_64_PC32:
    return fixup.putRelative32(fixup.symbol);
  case R_X86_64_PLT32:
    return fixup.putRelative32(fixup.symbol) || fixup.putRelative32(fixup.stub);
  case R_X86_64_GOTPCREL:
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX:
    return fixup.putRelative32(fixup.tableEntry + fixup.addend);
  default:
    return false;
  }
}

#elif defined(__aarch64__)

constexpr int kMachine = EM_AARCH64;

void writeStub(char *stub, const void *target) {
  put(stub, uint32_t(0x58000050));     // ldr x16, .+8
  put(stub + 4, uint32_t(0xd61f0200)); // br x16
  put(stub + 8, target);
}

bool relocate(uint32_t type, const Fixup &fixup) {
  auto setField = [&](int position, int bits, int64_t value) {
    uint32_t instruction;
    std::memcpy(&instruction, fixup.place, sizeof instruction);
    uint32_t mask = ((uint32_t(1) << bits) - 1) << position;
    put(fixup.place,
        (instruction & ~mask) | (uint32_t(value) << position & mask));
    return true;
  };
  auto branchTo = [&](int64_t target) {
    int64_t words = (target - fixup.here()) / 4;
    return fitsSigned(words, 26) && setField(0, 26, words);
  };
  auto pageOf = [&](int64_t target) {
    int64_t pages = (target >> 12) - (fixup.here() >> 12);
    return fitsSigned(pages, 21) && setField(29, 2, pages) &&
           setField(5, 19, pages >> 2);
  };
  auto offsetInPage = [&](int64_t target, int scale) {
    return setField(10, 12, (target & 0xfff) >> scale);
  };
  switch (type) {
  case R_AARCH64_ABS64:
    put(fixup.place, fixup.symbol);
    return true;
  case R_AARCH64_PREL64:
    put(fixup.place, fixup.symbol - fixup.here());
    return true;
  case R_AARCH64_PREL32:
    return fixup.putRelative32(fixup.symbol);
  case R_AARCH64_CALL26:
  case R_AARCH64_JUMP26:
    return branchTo(fixup.symbol) || branchTo(fixup.stub);
  case R_AARCH64_ADR_PREL_PG_HI21:
    return pageOf(fixup.symbol);
  case R_AARCH64_ADR_GOT_PAGE:
    return pageOf(fixup.tableEntry);
  case R_AARCH64_LD64_GOT_LO12_NC:
    return offsetInPage(fixup.tableEntry, 3);
  case R_AARCH64_ADD_ABS_LO12_NC:
  case R_AARCH64_LDST8_ABS_LO12_NC:
    return offsetInPage(fixup.symbol, 0);
  case R_AARCH64_LDST16_ABS_LO12_NC:
    return offsetInPage(fixup.symbol, 1);
  case R_AARCH64_LDST32_ABS_LO12_NC:
    return offsetInPage(fixup.symbol, 2);
  case R_AARCH64_LDST64_ABS_LO12_NC:
    return offsetInPage(fixup.symbol, 3);
  case R_AARCH64_LDST128_ABS_LO12_NC:
    return offsetInPage(fixup.symbol, 4);
  default:
    return false;
  }
}

#else
#error "The CPU back end supports x86-64 and AArch64"
#endif

// A 16-bit float travels in the low bits of a float's register.
float extendHalf(float bits) { return halfToFloat(bitCast<uint32_t>(bits)); }
template <typename From, int FractionBits>
float truncate(From value) {
  return bitCast<float>(uint32_t(roundTo16Bits(value, FractionBits)));
}

void *findExternal(const char *name) {
  auto address = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  static const std::pair<std::string_view, void *> provided[] = {
      {"graft_print", address(graft_print)},
      {"graft_assert_failed", address(graft_assert_failed)},
      {"graft_pause", address(graft_pause)},
      {"graft_yield", address(graft_yield)},
      {"graft_use_stripe", address(graft_use_stripe)},
      {"graft_open_queues", address(graft_open_queues)},
      {"graft_queue_updates", address(graft_queue_updates)},
      {"graft_queue_run", address(graft_queue_run)},
      {"graft_apply_updates", address(graft_apply_updates)},
      {"graft_observe", address(graft_observe)},
      {"graft_nanoseconds", address(graft_nanoseconds)},
      {"graft_check_run", address(graft_check_run)},
      {"graft_check_lanes", address(graft_check_lanes)},
      {"graft_report", address(graft_report)},
      {"graft_note", address(graft_note)},
      {"graft_begin_product", address(graft_begin_product)},
      {"graft_add_factors", address(graft_add_factors)},
      {"graft_finish_product", address(graft_finish_product)},
      {"graft_note_store", address(graft_note_store)},
      {"__extendhfsf2", address(extendHalf)},
      {"__truncsfhf2", address(truncate<float, kHalfFractionBits>)},
      {"__truncdfhf2", address(truncate<double, kHalfFractionBits>)},
      {"__truncsfbf2", address(truncate<float, kBFloatFractionBits>)},
      {"__truncdfbf2", address(truncate<double, kBFloatFractionBits>)},
  };
  for (auto [providedName, function] : provided)
    if (providedName == name)
      return function;
  // The search covers libc too, which libm depends on.
  static void *libm = dlopen(LIBM_SO, RTLD_NOW);
  return dlsym(libm, name);
}

class Linker {
public:
  Linker(std::string_view object, LoadedKernel &kernel, std::string &error)
      : object(object), kernel(kernel), error(error) {}

  bool link() {
    return readTables() && mapImage() && resolveSymbols() &&
           applyRelocations() && protectImage();
  }

private:
  enum Part { Code, Constants, Data, PartCount };

  bool fail(std::string message) {
    error = std::move(message);
    return false;
  }
  bool failDamaged() { return fail("the object file is damaged"); }

  bool holds(size_t offset, size_t bytes) const {
    return offset <= object.size() && bytes <= object.size() - offset;
  }

  /// Copies a table out of the object, which need not be aligned.
  template <typename T>
  std::vector<T> readTable(size_t offset, size_t bytes) const {
    std::vector<T> table(bytes / sizeof(T));
    std::memcpy(table.data(), object.data() + offset, table.size() * sizeof(T));
    return table;
  }

  bool readTables() {
    if (!holds(0, sizeof(Elf64_Ehdr)) || object.substr(0, SELFMAG) != ELFMAG)
      return fail("it is not an ELF object file");
    Elf64_Ehdr header = readTable<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))[0];
    if (header.e_machine != kMachine || header.e_type != ET_REL)
      return fail("it was compiled for another kind of processor");
    size_t headerBytes = header.e_shnum * sizeof(Elf64_Shdr);
    if (!holds(header.e_shoff, headerBytes))
      return failDamaged();
    sections = readTable<Elf64_Shdr>(header.e_shoff, headerBytes);
    for (const Elf64_Shdr &section : sections)
      if (section.sh_size > kMaxImageBytes ||
          section.sh_link >= sections.size() ||
          (section.sh_type != SHT_NOBITS &&
           !holds(section.sh_offset, section.sh_size)))
        return failDamaged();
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_type != SHT_SYMTAB)
        continue;
      symbols = readTable<Elf64_Sym>(section.sh_offset, section.sh_size);
      const Elf64_Shdr &strings = sections[section.sh_link];
      if (strings.sh_type != SHT_STRTAB)
        return failDamaged();
      names = object.substr(strings.sh_offset, strings.sh_size);
    }
    return !symbols.empty() || failDamaged();
  }

  static Part partOf(const Elf64_Shdr &section) {
    if (!(section.sh_flags & SHF_ALLOC))
      return PartCount;
    if (section.sh_flags & SHF_EXECINSTR)
      return Code;
    return section.sh_flags & SHF_WRITE ? Data : Constants;
  }

  bool mapImage() {
    const size_t pageBytes = sysconf(_SC_PAGESIZE);
    std::vector<size_t> offsets(sections.size());
    size_t end = 0;
    for (Part part : {Code, Constants, Data}) {
      partStart[part] = end;
      if (part == Code)
        end += symbols.size() * kStubBytes;
      if (part == Constants)
        end += symbols.size() * sizeof(void *);
      for (size_t i = 0; i < sections.size(); ++i) {
        if (partOf(sections[i]) != part)
          continue;
        if (sections[i].sh_addralign > pageBytes)
          return failDamaged();
        offsets[i] =
            alignTo(end, std::max<size_t>(sections[i].sh_addralign, 1));
        end = offsets[i] + sections[i].sh_size;
      }
      end = alignTo(end, pageBytes);
    }
    void *image = mmap(nullptr, end, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
      return fail(std::string("mmap failed: ") + std::strerror(errno));
    kernel.image = static_cast<char *>(image);
    kernel.imageBytes = end;

    sectionAddresses.resize(sections.size());
    for (size_t i = 0; i < sections.size(); ++i) {
      if (partOf(sections[i]) == PartCount)
        continue;
      sectionAddresses[i] = kernel.image + offsets[i];
      if (sections[i].sh_type != SHT_NOBITS)
        std::memcpy(sectionAddresses[i], object.data() + sections[i].sh_offset,
                    sections[i].sh_size);
    }
    return true;
  }

  char *stubOf(size_t symbol) const {
    return kernel.image + symbol * kStubBytes;
  }
  void **tableEntryOf(size_t symbol) const {
    return reinterpret_cast<void **>(kernel.image + partStart[Constants]) +
           symbol;
  }

  bool resolveSymbols() {
    for (size_t i = 1; i < symbols.size(); ++i) {
      const Elf64_Sym &symbol = symbols[i];
      if (symbol.st_name >= names.size())
        return failDamaged();
      std::string_view name = names.c_str() + symbol.st_name;
      void *address = nullptr;
      if (symbol.st_shndx == SHN_UNDEF && name != "_GLOBAL_OFFSET_TABLE_") {
        address = findExternal(names.c_str() + symbol.st_name);
        if (!address)
          return fail("it calls '" + std::string(name) +
                      "', which is not in libc or libm");
        kernel.mayWait |= name == "graft_yield";
      } else if (symbol.st_shndx < sections.size() &&
                 sectionAddresses[symbol.st_shndx]) {
        address = sectionAddresses[symbol.st_shndx] + symbol.st_value;
        if (name == kEntrySymbol)
          kernel.entry = reinterpret_cast<KernelEntry>(address);
      }
      *tableEntryOf(i) = address;
      writeStub(stubOf(i), address);
    }
    return kernel.entry ||
           fail(std::string("it does not define ") + kEntrySymbol);
  }

  bool applyRelocations() {
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_type != SHT_RELA)
        continue;
      if (section.sh_info >= sections.size())
        return failDamaged();
      char *target = sectionAddresses[section.sh_info];
      if (!target)
        continue;
      for (const Elf64_Rela &relocation :
           readTable<Elf64_Rela>(section.sh_offset, section.sh_size)) {
        size_t symbol = ELF64_R_SYM(relocation.r_info);
        uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if (symbol >= symbols.size() ||
            relocation.r_offset >= sections[section.sh_info].sh_size)
          return failDamaged();
        int64_t addend = relocation.r_addend;
        Fixup fixup{target + relocation.r_offset,
                    reinterpret_cast<int64_t>(*tableEntryOf(symbol)) + addend,
                    reinterpret_cast<int64_t>(stubOf(symbol)) + addend,
                    reinterpret_cast<int64_t>(tableEntryOf(symbol)), addend};
        if (!relocate(type, fixup))
          return fail("a relocation of type " + std::to_string(type) +
                      " is unsupported or out of range");
      }
    }
    return true;
  }

  bool protectImage() {
    char *constants = kernel.image + partStart[Constants];
    __builtin___clear_cache(kernel.image, constants);
    if (mprotect(kernel.image, partStart[Constants], PROT_READ | PROT_EXEC) ||
        mprotect(constants, partStart[Data] - partStart[Constants], PROT_READ))
      return fail(std::string("the system forbids executable memory: ") +
                  std::strerror(errno));
    return true;
  }

  std::string_view object;
  LoadedKernel &kernel;
  std::string &error;
  std::vector<Elf64_Shdr> sections;
  std::vector<char *> sectionAddresses;
  std::vector<Elf64_Sym> symbols;
  std::string names;
  size_t partStart[PartCount] = {};
};

} // namespace

LoadedKernel::~LoadedKernel() {
  if (image)
    munmap(image, imageBytes);
}

std::unique_ptr<LoadedKernel> graft::cpu::loadKernel(std::string_view object,
                                                     std::string &error) {
  auto kernel = std::make_unique<LoadedKernel>();
  if (!Linker(object, *kernel, error).link())
    return nullptr;
  return kernel;
}
