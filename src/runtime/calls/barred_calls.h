// The calls that a capture does not allow. Each of these does nothing, or refuses the call. Those named bar_ spoil the
// capture too.
#pragma once

#include <string_view>

#include "acl/acl_mdl.h"
#include "runtime/state.h"

namespace foothill::runtime {

// `rule` is the one that the current call breaks.
[[noreturn]] void spoil(Capture& capture, std::string_view rule);

// For a wait or a query.
void refuse_if_captured(const Stream& stream);
// An update bars these calls too.
void bar_if_captured(const Stream& stream, std::string_view rule);
// For all but operators, copies and fills, on a stream that is in a task group or an update.
void bar_in_group(const Stream& stream);
// For a wait or a query. It also refuses an event whose capture has ended, since no replay records it.
void bar_if_captured(const Event& event);
void bar_if_device_captures(int ordinal);
// For work on the current context's default stream.
void bar_default_stream();

// For a blocking copy, and for any other transfer that the host makes or waits for. The modes of the captures and of
// this thread decide.
void refuse_blocking_copy();
void bar_host_transfer();
aclmdlRICaptureMode& thread_capture_mode();

}  // namespace foothill::runtime
