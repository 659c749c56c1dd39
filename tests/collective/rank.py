"""One rank of a job, through the C interface. `rank.py SCENARIO RANK RANKS` runs in a folder that the ranks share."""

import contextlib
import ctypes as c
import os
import signal
import socket
import struct
import sys
import time
from array import array
from pathlib import Path

INT32, FP16, FP32, BF16 = 2, 3, 4, 11
SUM, PROD, MAX = 0, 1, 2
E_PARA, E_NOT_SUPPORT, E_TIMEOUT, E_TCP_CONNECT = 1, 5, 9, 11
u64 = c.c_uint64
acl, hccl = c.CDLL("libascendcl.so"), c.CDLL("libhccl.so")
acl.aclGetRecentErrMsg.restype = c.c_char_p


def message():
    return (acl.aclGetRecentErrMsg() or b"").decode()


def ok(status):
    assert status == 0, (status, message())


def fails(status, *words, code=None):
    text = message()
    assert status != 0 and code in (None, status) and all(word in text for word in words), (status, text)


def numbers(values):
    return (u64 * len(values))(*values)


class Buffer:
    def __init__(self, values, type="i"):
        self.host = array(type, values)
        self.bytes = c.c_size_t(len(self.host) * self.host.itemsize)
        self.address = c.c_void_p(self.host.buffer_info()[0])
        self._as_parameter_ = c.c_void_p()
        ok(acl.aclrtMalloc(c.byref(self._as_parameter_), self.bytes, 0))
        ok(acl.aclrtMemcpy(self, self.bytes, self.address, self.bytes, 1))

    def read(self):
        ok(acl.aclrtMemcpy(self.address, self.bytes, self, self.bytes, 2))
        return self.host.tolist()


class Rank:
    def __init__(self, rank, ranks):
        self.rank, self.ranks, self.comm, self.stream = rank, ranks, c.c_void_p(), c.c_void_p()
        ok(acl.aclInit(None))
        ok(acl.aclrtSetDevice(int(os.environ.get("DEVICE", rank))))
        ok(acl.aclrtCreateStream(c.byref(self.stream)))

    def root_info(self, name="root"):
        info, path = c.create_string_buffer(4108), Path(name)
        if self.rank == 0:
            ok(hccl.HcclGetRootInfo(info))
            Path("new_root").write_bytes(info.raw)
            Path("new_root").rename(path)
        wait_for(path)
        return c.create_string_buffer(path.read_bytes(), 4108)

    def join(self, info=None):
        return hccl.HcclCommInitRootInfo(self.ranks, info or self.root_info(), self.rank, c.byref(self.comm))

    def join_by_table(self, path):
        return hccl.HcclCommInitClusterInfo(path.encode(), self.rank, c.byref(self.comm))

    def queue(self, name, *arguments):
        return getattr(hccl, "Hccl" + name)(*arguments, self.comm, self.stream)

    def wait(self):
        return acl.aclrtSynchronizeStream(self.stream)

    def run(self, name, *arguments):
        ok(self.queue(name, *arguments))
        ok(self.wait())

    def capture(self, queue):
        graph = c.c_void_p()
        ok(acl.aclmdlRICaptureBegin(self.stream, 0))
        queue()
        ok(acl.aclmdlRICaptureEnd(self.stream, c.byref(graph)))
        return graph

    def replay(self, graph):
        ok(acl.aclmdlRIExecuteAsync(graph, self.stream))
        ok(self.wait())

    def meet(self, name):
        """A barrier that needs no communicator."""
        Path(f"{name}{self.rank}").touch()
        for rank in range(self.ranks):
            wait_for(f"{name}{rank}")

    def sum_ranks(self):
        x = Buffer([self.rank + 1])
        self.run("AllReduce", x, x, u64(1), INT32, SUM)
        assert x.read() == [self.ranks * (self.ranks + 1) // 2]


def wait_for(path):
    deadline = time.monotonic() + 30
    while not Path(path).exists():
        assert time.monotonic() < deadline, f"no other rank made {path}"
        time.sleep(0.01)


def stop():
    Path("new_pid").write_text(str(os.getpid()))
    Path("new_pid").rename("pid")
    os.kill(os.getpid(), signal.SIGSTOP)


def wait_for_stop():
    """Returns the process that has called stop()."""
    wait_for("pid")
    pid = int(Path("pid").read_text())
    while Path(f"/proc/{pid}/stat").read_text().split()[2] != "T":
        time.sleep(0.001)
    return pid


def thread_policies():
    policies = {}
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(ProcessLookupError):  # the root's thread ends about now
            policies[thread] = os.sched_getscheduler(thread)
    return policies


def sockets():
    return [int(path.name) for path in Path("/proc/self/fd").iterdir() if int(path.name) > 2 and path.is_socket()]


def links():
    for file in sockets():
        # Those of the root close about now.
        with contextlib.suppress(OSError), socket.fromfd(file, socket.AF_INET, socket.SOCK_STREAM) as link:
            yield link


def bytes_moved():
    """Sent and received, by the kernel's count in `struct tcp_info`."""
    infos = [link.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136) for link in links()]
    return [sum(counts) for counts in zip(*(struct.unpack_from("2Q", info, 120) for info in infos), strict=True)]


def main(scenarios):
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as in a C program
    scenarios[sys.argv[1]](Rank(int(sys.argv[2]), int(sys.argv[3])))
