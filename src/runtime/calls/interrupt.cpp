#include "runtime/calls/interrupt.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "acl/error_codes/rt_error_codes.h"
#include "check/python.h"
#include "core/error.h"

namespace foothill::runtime {
namespace {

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

void refuse_if_interrupted() {
  if (!check::python_is_running() || syscall(SYS_gettid) != getpid()) return;
  static bool has_ended_a_wait = false;
  const int before = call_python<int>("PyGILState_Ensure");
  const bool is_interrupted = has_pending_interrupt() || ends_by_interrupt(has_ended_a_wait);
  has_ended_a_wait = has_ended_a_wait || is_interrupted;
  call_python<void>("PyGILState_Release", before);
  if (is_interrupted)
    fail(ACL_ERROR_RT_WAIT_TIMEOUT,
         "Ctrl-C ended the wait, while another rank or a function of the program's held up the work");
}

}  // namespace foothill::runtime
