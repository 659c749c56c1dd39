#!/usr/bin/env bash
# Exits, signals, small stacks and Python, with and without check mode.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
PATH=$build_dir/bin:$PATH
harsh=$build_dir/tests/system/harsh_caller

for _ in {1..20}; do timeout 10 "$harsh" exit-in-handler || fail "an exit from a signal handler hung or crashed"; done
expect 0 'product 64' "$harsh" small-stack
expect 1 'summary: 1 error.*process$' foothill check -- "$harsh" small-stack
expect 0 'summary' bash -c "trap '' CHLD; exec foothill check -- true"

expect 0 'finished' foothill check --stop-at-nan -- "$harsh" divide 2
expect 0 'finished' foothill check --stop-at-nan -- "$harsh" divide nan
expect 1 '\[not-finite\] finite inputs gave an infinity in selfRef, in aclnnInplaceDivs: selfRef FLOAT \[4\], other 0' \
  foothill check --stop-at-nan -- "$harsh" divide 0
! grep -q finished output || fail "it went on after an infinity"
echo 'not-finite:aclnnInplaceDivs' >rules
expect 0 'finished' foothill check --stop-at-nan --suppress rules -- "$harsh" divide 0

expect 137 '[0-9]% +1 +aclnnInplaceDivs' foothill trace -o trace.json -- "$harsh" kill
python3 -c "import json; assert {'name': 'harsh_caller kill'} in [e['args'] for e in json.load(open('trace.json'))['traceEvents']]"

cat >bugs.py <<'PROGRAM'
import ctypes as c, threading
acl, block = c.CDLL("libascendcl.so"), c.c_void_p()
acl.aclrtSetDevice(0), acl.aclrtMalloc(c.byref(block), 8, 0)
def fill(): acl.aclrtMemset(block, 4096, 0, 4096)
fill()
fill()
c.memset(block, 0, 1)
PROGRAM
expect 1 'summary: 3 errors' foothill check -- /usr/bin/python3 bugs.py
for frame in '4 in fill' '5 in <module>' '6 in <module>' '7 in <module>'; do
  grep -q "bugs.py:$frame" output || fail "the report lacks bugs.py:$frame"
done
! grep -Eq 'libffi|PyEval' output || fail "the report shows the interpreter's frames"

# The first function is C's, and still runs. The second would call an interpreter that has ended.
cat >late.py <<'PROGRAM'
import ctypes as c
acl, libc, function = c.CDLL("libascendcl.so"), c.CDLL(None), c.CFUNCTYPE(None, c.c_void_p)(print)
libc.strdup.restype = c.c_void_p
c.pythonapi.Py_IncRef(c.py_object(function))
acl.aclrtSetDevice(0)
for queued, argument in (libc.usleep, 300000), (function, 0), (libc.puts, libc.strdup(b"drained")):
    acl.aclrtLaunchHostFunc(None, queued, c.c_void_p(argument))
PROGRAM
expect 0 drained env LD_LIBRARY_PATH="$build_dir/lib64" /usr/bin/python3 late.py

cat >leak.py <<'PROGRAM'
import ctypes as c, sys
acl, block = c.CDLL("libascendcl.so"), c.c_void_p()
acl.aclrtSetDevice(0), acl.aclrtMalloc(c.byref(block), 8, 0)
sys.exit(int(sys.argv[1]))
PROGRAM
export LD_LIBRARY_PATH=$build_dir/lib64
expect 0 '\[leak\] the block of device memory \(8 bytes\)' foothill check -- python3 leak.py 0
expect 3 'leaks are not listed after a failure; there were 1' foothill check -- python3 leak.py 3

# A function that sleeps stands for a rank that is late. The second Ctrl-C ends the grace of the first.
cat >interrupted.py <<'PROGRAM'
import atexit, ctypes as c, os, signal, sys, threading
acl, libc, (mode, signals, late) = c.CDLL("libascendcl.so"), c.CDLL(None), sys.argv[1:]
signal.signal(signal.SIGINT, (lambda *_: None) if mode == "handle" else signal.default_int_handler)
block, host, statuses = c.c_void_p(), c.c_int(), []
acl.aclrtSetDevice(0), acl.aclrtMalloc(c.byref(block), 4, 0), acl.aclrtLaunchHostFunc(None, libc.sleep, c.c_void_p(int(late)))
atexit.register(lambda: print("the wait gave", *statuses, "and that at exit", acl.aclrtSynchronizeDevice()))
for turn in range(int(signals)):
    threading.Timer(0.2 + 0.2 * turn, os.kill, (os.getpid(), signal.SIGINT)).start()
# These run with no Python between the call and the list.
waits, copies = map(acl.aclrtSynchronizeStream, [None]), map(acl.aclrtMemcpyAsync, *zip([c.byref(host), 4, block, 4, 2, None]))
statuses.extend(copies if mode == "copy" else waits)
PROGRAM
interrupted() { expect "$1" "$2" timeout 60 python3 interrupted.py "${@:3}"; }
interrupted 130 'the wait gave 107019 and that at exit 107019' wait 1 1000
grep -q KeyboardInterrupt output || fail "Ctrl-C ended the wait, but raised nothing"
interrupted 130 'the wait gave 107019' wait 2 4
interrupted 130 'the wait gave 0' wait 1 2
interrupted 0 'the wait gave 0' handle 2 2
# The stream would write to the caller's memory after the call had returned.
interrupted 130 'the wait gave 0' copy 2 2
