//===- EmbeddedClient.h - The generated C++'s side of Embedded.h ----------===//
//
// This text is copied into the generated source, after that of Embedded.h.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_EMBEDDEDCLIENT_H
#define GRAFT_CPU_RUNTIME_EMBEDDEDCLIENT_H

#ifndef GRAFT_CPU_RUNTIME_EMBEDDED_H
#include "Embedded.h"
#endif

#include <cerrno>
#include <cstring>
#include <dlfcn.h>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>

namespace graft::cpu::embedded {
// One process may hold models of several builds, which must share no symbol.
namespace {

/// The file stays open: its path names the library for as long as that lasts.
void *openImage(const char *name, std::string_view image) {
  int file = memfd_create(name, MFD_CLOEXEC);
  while (file >= 0 && !image.empty()) {
    ssize_t written = write(file, image.data(), image.size());
    if (written < 0 && errno != EINTR)
      break;
    image.remove_prefix(written < 0 ? 0 : written);
  }
  if (!image.empty())
    throw std::runtime_error(std::string("cannot unpack ") + name + ": " +
                             std::strerror(errno));
  std::string path = "/proc/self/fd/" + std::to_string(file);
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

/// Finds the library whose SONAME is `name`. If the process lacks it, it is
/// loaded from `image`, for good.
const Interface &openRuntime(const char *name, std::string_view image) {
  void *library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
  if (!library && image.empty())
    throw std::runtime_error("import triton_graft_cpu before running this");
  if (!library)
    library = openImage(name, image);
  void *found = library ? dlsym(library, kInterfaceSymbol) : nullptr;
  if (!found)
    throw std::runtime_error(std::string("cannot load ") + name + ": " +
                             dlerror());
  return *static_cast<const Interface *>(found);
}

class Kernel {
public:
  Kernel(const Interface &runtime, const Description &description)
      : runtime(runtime) {
    check(runtime.load(&description, &handle));
  }
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;
  ~Kernel() { runtime.unload(handle); }

  void launch(int64_t x, int64_t y, int64_t z,
              std::initializer_list<Argument> arguments) const {
    const int64_t grid[] = {x, y, z};
    check(runtime.launch(handle, grid, arguments.begin()));
  }

private:
  static void check(const char *error) {
    if (error)
      throw std::runtime_error(error);
  }

  const Interface &runtime;
  Handle *handle = nullptr;
};

} // namespace
} // namespace graft::cpu::embedded

#endif // GRAFT_CPU_RUNTIME_EMBEDDEDCLIENT_H
