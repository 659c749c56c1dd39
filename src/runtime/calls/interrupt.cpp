#include "runtime/calls/interrupt.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "check/python.h"
#include "core/error.h"

namespace foothill::runtime {
namespace {

using Time = std::chrono::steady_clock::time_point;

// The error of a wait that is ended may reach the program in place of KeyboardInterrupt. So a rank that is only slow
// gets this long to come, unless there is a second Ctrl-C.
constexpr std::chrono::seconds kGrace{5};

constinit std::atomic<Time> grace_ends = Time();  // that of the latest Ctrl-C, if there was one
constinit std::atomic<sighandler_t> pythons_handler = nullptr;

void on_interrupt(int signal) {
  const Time now = std::chrono::steady_clock::now();
  grace_ends = now < grace_ends.load() ? now : now + kGrace;
  pythons_handler.load()(signal);
}

const void* module_of(const void* code) {
  Dl_info info{};
  return dladdr(code, &info) != 0 ? info.dli_fbase : nullptr;
}

// Calls a function of Python's stable interface, which every interpreter has.
template <class Result, class... Arguments>
Result call_python(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

bool raises_on_ctrl_c() {
  void* module = call_python<void*>("PyDict_GetItemString", call_python<void*>("PyImport_GetModuleDict"), "_signal");
  if (module == nullptr) return false;
  const auto member = [names = call_python<void*>("PyModule_GetDict", module)](const char* name) {
    return call_python<void*>("PyDict_GetItemString", names, name);
  };
  const auto call = reinterpret_cast<void* (*)(void*, const char*, ...)>(dlsym(RTLD_DEFAULT, "PyObject_CallFunction"));
  void* handler = call(member("getsignal"), "i", SIGINT);
  call_python<void>("Py_DecRef", handler);
  return handler == member("default_int_handler");
}

// Python would run the handler if it were asked to look, so the signal is taken and put back.
bool has_pending_interrupt() {
  if (call_python<void*>("PyErr_Occurred") != nullptr || !raises_on_ctrl_c() ||
      call_python<int>("PyOS_InterruptOccurred") == 0)
    return false;
  call_python<void>("PyErr_SetInterrupt");
  return true;
}

// The error of a wait that Ctrl-C has ended may be the exception that ends the program. An interactive interpreter,
// which has a prompt, goes on after any.
bool ends_by_interrupt(bool has_ended_a_wait) {
  const void* uncaught = call_python<void*>("PySys_GetObject", "last_type");
  if (uncaught == nullptr || call_python<void*>("PySys_GetObject", "ps1") != nullptr) return false;
  return has_ended_a_wait || uncaught == *static_cast<void**>(dlsym(RTLD_DEFAULT, "PyExc_KeyboardInterrupt"));
}

}  // namespace

void watch_for_interrupt() {
  struct sigaction action{};
  if (!check::python_is_running() || sigaction(SIGINT, nullptr, &action) != 0 || action.sa_handler == on_interrupt)
    return;
  // Another library's handler may pass the signal on to this one, and the two would call each other for ever.
  if (module_of(reinterpret_cast<const void*>(action.sa_handler)) != module_of(check::python_code())) return;
  pythons_handler = std::exchange(action.sa_handler, on_interrupt);
  sigaction(SIGINT, &action, nullptr);
}

void refuse_if_interrupted() {
  // Python's lock is not taken without cause, since the caller may hold one that the thread with Python's is waiting
  // for.
  if (grace_ends.load() == Time() || !check::python_is_running() || syscall(SYS_gettid) != getpid()) return;
  static bool has_ended_a_wait = false;
  const int before = call_python<int>("PyGILState_Ensure");
  const bool is_interrupted = (std::chrono::steady_clock::now() >= grace_ends.load() && has_pending_interrupt()) ||
                              ends_by_interrupt(has_ended_a_wait);
  has_ended_a_wait = has_ended_a_wait || is_interrupted;
  call_python<void>("PyGILState_Release", before);
  if (is_interrupted)
    fail(ACL_ERROR_RT_WAIT_TIMEOUT,
         "Ctrl-C ended the wait, while another rank or a function of the program's held up the work");
}

}  // namespace foothill::runtime
