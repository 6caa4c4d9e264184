//===- CrashGuard.cpp - Turns a native call's crash into an exception -----===//
//
// Triton recovers from a crash in one of its MLIR passes, and not from one in
// LLVM. This does the same for any native function that Python calls. LLVM's
// CrashRecoveryContext would not do: it cannot share the signals with the copy
// of itself in Triton.
//
//===----------------------------------------------------------------------===//

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <cxxabi.h>
#include <pthread.h>

// Declared here, so that one build serves every Python.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *PyObject_Call(void *, void *, void *);
void *PyErr_Format(void *, const char *, ...);
void *PyThreadState_Get();
void PyEval_RestoreThread(void *);
int PyGILState_Check();
void Py_IncRef(void *);
}
// NOLINTEND(readability-identifier-naming)

static constexpr int kSignals[] = {SIGABRT, SIGSEGV, SIGBUS,
                                   SIGILL,  SIGFPE,  SIGTRAP};
/// Stands in for the number of a signal.
static constexpr int kExited = -1;
static constexpr size_t kHandlerStackBytes = 1 << 16;

static struct sigaction programsActions[NSIG];
/// How many calls are under way. Python's lock protects it.
static int callCount = 0;
/// Holds the thread's `sigjmp_buf`. A first use of a `thread_local` would
/// allocate, which a handler must not.
static const pthread_key_t landingKey = [] {
  pthread_key_t key;
  pthread_key_create(&key, nullptr);
  return key;
}();

static void onSignal(int number, siginfo_t *info, void *) {
  if (void *landing = pthread_getspecific(landingKey))
    siglongjmp(*static_cast<sigjmp_buf *>(landing), number);
  // It is another thread's. A fault comes again as its instruction is retried.
  sigaction(number, &programsActions[number], nullptr);
  if (info->si_code <= 0 || number == SIGTRAP)
    raise(number);
}

/// LLVM calls `exit` after some errors, and `exit` first destroys the thread's
/// objects, newest first. So this runs before anything has been torn down.
static void onThreadExit(void *) {
  if (void *landing = pthread_getspecific(landingKey))
    siglongjmp(*static_cast<sigjmp_buf *>(landing), kExited);
}

static void takeSignals() {
  struct sigaction ours = {}, present;
  ours.sa_sigaction = onSignal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int number : kSignals)
    if (!sigaction(number, &ours, &present) && present.sa_sigaction != onSignal)
      programsActions[number] = present;
}

static void returnSignals() {
  struct sigaction present;
  for (int number : kSignals)
    if (!sigaction(number, nullptr, &present) &&
        present.sa_sigaction == onSignal)
      sigaction(number, &programsActions[number], nullptr);
}

/// Calls `function`, which must run no Python code. If it crashes, this raises
/// `errorType`, and what the function was working on is never freed.
extern "C" void *graftCallGuarded(void *function, void *args, void *keywords,
                                  void *errorType) {
  // The handler needs a stack of its own if the thread's has overflowed.
  char handlerStack[kHandlerStackBytes];
  stack_t ours = {handlerStack, 0, sizeof handlerStack}, programs;
  void *thread = PyThreadState_Get();
  void *volatile result = nullptr;
  sigjmp_buf landing;

  if (callCount++ == 0)
    takeSignals();
  sigaltstack(&ours, &programs);
  int number = sigsetjmp(landing, /*savemask=*/1);
  if (number == 0) {
    pthread_setspecific(landingKey, &landing);
    abi::__cxa_thread_atexit(onThreadExit, nullptr, &callCount);
    result = PyObject_Call(function, args, keywords);
  }
  pthread_setspecific(landingKey, nullptr);
  sigaltstack(&programs, nullptr);
  if (!PyGILState_Check())
    PyEval_RestoreThread(thread);
  if (--callCount == 0)
    returnSignals();
  if (number == 0)
    return result;
  Py_IncRef(args);
  return PyErr_Format(errorType, "Triton's compiler crashed (%s)",
                      number == kExited ? "it tried to exit"
                                        : strsignal(number));
}
