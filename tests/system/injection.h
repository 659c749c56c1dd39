// Replaces the process's ways of getting memory and threads with ones that can be made to fail.
#pragma once

namespace foothill::test {

// The request with this number from now, counted from 0 over all threads, fails. A negative number means none.
void fail_request(long number);
bool failure_happened();

// Those of operator new. Every other block of the runtime's is owned by one of these.
long live_blocks();

}  // namespace foothill::test
