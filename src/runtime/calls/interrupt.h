// Ctrl-C in Python. It ends a C program at once, but Python only takes note of it until the current call returns, and
// its clients wait for the device at exit. A wait for another rank could put either off for half an hour.
#pragma once

namespace foothill::runtime {

// For a call that queues work which may hold its stream up. Python's handler of the signal goes on working.
void watch_for_interrupt();

// For a wait that is held up, without the lock. It refuses only on Python's main thread, if KeyboardInterrupt is about
// to be raised or is ending the program. So a program that handles the signal itself, to save its state, is left alone.
void refuse_if_interrupted();

}  // namespace foothill::runtime
