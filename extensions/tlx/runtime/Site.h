//===- Site.h - Where a call comes from, and its errors -------------------===//

#ifndef GRAFT_TLX_RUNTIME_SITE_H
#define GRAFT_TLX_RUNTIME_SITE_H

#include "graft/cpu/Native.h"

#include <string>
#include <type_traits>

namespace graft::tlx::runtime {

using cpu::Caller;
using cpu::Error;

/// Adds strings, integers, and objects that have a `describe`, to `text`.
template <typename... Parts>
void append(std::string &text, const Parts &...parts) {
  auto add = [&](const auto &part) {
    using Part = std::decay_t<decltype(part)>;
    if constexpr (std::is_integral_v<Part>)
      text += std::to_string(part);
    else if constexpr (std::is_convertible_v<Part, std::string_view>)
      text += part;
    else
      part.describe(text);
  };
  (add(parts), ...);
}

/// An error or a switch of tasks may drop any frame of the runtime without
/// running its destructors. So no local variable here owns memory.
struct Site {
  Caller &caller;
  const char *where;

  template <typename... Parts>
  [[noreturn]] void fail(Error error, const Parts &...parts) const {
    thread_local std::string message;
    message.clear();
    append(message, parts...);
    caller.fail(where, error, message.c_str());
    __builtin_unreachable();
  }
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_SITE_H
