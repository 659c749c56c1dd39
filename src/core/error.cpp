#include "core/error.h"

#include <new>
#include <system_error>

namespace foothill {

Error to_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ACL_ERROR_RT_MEMORY_ALLOCATION, "out of host memory"};
  } catch (const std::system_error& error) {
    return {ACL_ERROR_RT_MEMORY_ALLOCATION,
            fmt::format("the system refused a thread or another resource: {}", error.what())};
  } catch (const std::exception& error) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, fmt::format("unexpected exception: {}", error.what())};
  } catch (...) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, "unexpected exception"};
  }
}

}  // namespace foothill
