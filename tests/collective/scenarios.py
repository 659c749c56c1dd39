"""What each rank does in the tests of test_jobs.py and two_machines.sh."""

import contextlib
import ctypes as c
import os
import random
import signal
import socket
import sys
import threading
import time
from array import array
from pathlib import Path

from rank import (
    BF16,
    E_NOT_SUPPORT,
    E_PARA,
    E_TCP_CONNECT,
    E_TIMEOUT,
    FP16,
    FP32,
    INT32,
    MAX,
    PROD,
    SUM,
    Buffer,
    acl,
    bytes_moved,
    fails,
    hccl,
    links,
    main,
    numbers,
    ok,
    sockets,
    stop,
    thread_policies,
    u64,
    wait_for,
    wait_for_stop,
)


def collectives(me):
    ok(me.join())
    everyone, own = range(me.ranks), me.rank
    for count in (1, 1001, 100_003):
        data = [[(7 * r + i) % 11 for i in range(count * me.ranks)] for r in everyone]
        sums, mine = list(map(sum, zip(*data, strict=True))), slice(own * count, (own + 1) * count)
        whole, x, part = u64(count * me.ranks), Buffer(data[own]), Buffer([0] * count)
        y = Buffer([0] * whole.value)
        me.run("AllReduce", x, y, whole, INT32, SUM)
        assert y.read() == sums
        me.run("Reduce", x, y, whole, INT32, MAX, 1)
        assert y.read() == (list(map(max, *data)) if own == 1 else sums)
        me.run("ReduceScatter", x, part, u64(count), INT32, SUM)
        assert part.read() == sums[mine]
        me.run("AllGather", part, y, u64(count), INT32)
        assert y.read() == sums
        me.run("Scatter", x, part, u64(count), INT32, 1)
        assert part.read() == data[1][mine]
        me.run("AlltoAll", x, u64(count), INT32, y, u64(count), INT32)
        assert y.read() == [value for r in everyone for value in data[r][mine]]
        me.run("Broadcast", x, whole, INT32, me.ranks - 1)
        assert x.read() == data[-1]
    me.run("Barrier")
    ok(hccl.HcclCommDestroy(me.comm))


def one_sum(me):
    ok(me.join())
    me.sum_ranks()


def uneven_collectives(me):
    """Rank r's share has r elements, at the offset 4 r."""
    ok(me.join())
    everyone, own = range(me.ranks), me.rank
    counts, offsets = numbers(everyone), numbers([4 * r for r in everyone])
    x, part = Buffer([100 * own + i for i in range(4 * me.ranks)]), Buffer([-1] * 4)
    me.run("ReduceScatterV", x, counts, offsets, part, u64(own), INT32, MAX)
    largest = [[100 * (me.ranks - 1) + 4 * r + i if i < r else -1 for i in range(4)] for r in everyone]
    assert part.read() == largest[own]
    y = Buffer([-1] * 4 * me.ranks)
    me.run("AllGatherV", part, u64(own), y, counts, offsets, INT32)
    assert y.read() == [value for share in largest for value in share]
    y = Buffer([-1] * 4 * me.ranks)
    me.run("AlltoAllV", x, counts, offsets, INT32, y, numbers([own] * me.ranks), offsets, INT32)
    assert y.read() == [100 * r + 4 * own + i if i < own else -1 for r in everyone for i in range(4)]


def sums_in_rank_order(me):
    ok(me.join())
    terms = [array("f", map(random.Random(r).gauss, [0] * 5000, [1] * 5000)) for r in range(me.ranks)]
    expected = terms[0]
    for more in terms[1:]:
        expected = array("f", map(float.__add__, expected, more))
    x = Buffer(terms[me.rank], "f")
    me.run("AllReduce", x, x, u64(5000), FP32, SUM)
    assert x.read() == expected.tolist()


def halves_are_summed_in_float(me):
    """In FLOAT16 itself, 2048 + 1 is 2048. BFLOAT16 has that gap at 256."""
    ok(me.join())
    for type, large, one, total in ((FP16, 0x6800, 0x3C00, 0x6801), (BF16, 0x4380, 0x3F80, 0x4381)):
        x = Buffer([one if me.rank else large] * 100, "H")
        me.run("AllReduce", x, x, u64(100), type, SUM)
        assert x.read() == [total] * 100


def all_reduce_moves_under_twice_its_bytes(me):
    ok(me.join())
    size = 24 << 20
    x = Buffer(bytes(size))
    me.run("AllReduce", x, x, u64(size // 4), INT32, SUM)
    _, received = bytes_moved()
    assert 1 <= received / (2 * size * (me.ranks - 1) / me.ranks) < 1.01, received
    me.meet("counted")


class Item(c.Structure):
    _fields_ = (("receives", c.c_int), ("buffer", c.c_void_p), ("count", u64), ("type", c.c_int), ("peer", c.c_uint32))


def messages(me):
    ok(me.join())
    after, before, count = (me.rank + 1) % me.ranks, (me.rank - 1) % me.ranks, 300_000
    x, y = Buffer([me.rank] * count), Buffer([-1] * count)
    ring = (Item * 2)((0, x._as_parameter_, count, INT32, after), (1, y._as_parameter_, count, INT32, before))
    me.run("BatchSendRecv", ring, 2)
    assert y.read() == [before] * count
    ok(hccl.HcclGroupStart())
    ok(me.queue("Send", x, u64(count), INT32, before))
    ok(me.queue("Recv", y, u64(count), INT32, after))
    ok(hccl.HcclGroupEnd())
    ok(me.wait())
    assert y.read() == [after] * count


def graphs(me):
    """Replays pair off with the other rank's calls, whether those were captured or not."""
    ok(me.join())
    x, y, other = Buffer([me.rank + 1]), Buffer([0]), 1 - me.rank
    swap = (Item * 2)((0, x._as_parameter_, 1, INT32, other), (1, y._as_parameter_, 1, INT32, other))

    def queue():
        ok(me.queue("BatchSendRecv", swap, 2))
        ok(me.queue("AllReduce", x, x, u64(1), INT32, SUM))

    graph = me.capture(queue)
    assert x.read() + y.read() == [me.rank + 1, 0]
    me.replay(graph)
    assert x.read() + y.read() == [3, other + 1]
    me.sum_ranks()
    queue() if me.rank else ok(acl.aclmdlRIExecuteAsync(graph, me.stream))
    me.replay(graph)
    assert x.read() + y.read() == [12, 6]
    ok(hccl.HcclCommDestroy(me.comm))
    fails(acl.aclmdlRIExecuteAsync(graph, me.stream), "HcclBatchSendRecv has been destroyed", code=107000)


def call_returns_before_its_peers_come(me):
    ok(me.join())
    x = Buffer([me.rank + 1])
    if me.rank != 0:
        wait_for("queued")
    ok(me.queue("AllReduce", x, x, u64(1), INT32, PROD))
    Path("queued").touch()
    ok(me.wait())
    assert x.read() == [2]


def sub_communicator(me):
    ok(me.join())
    if me.rank != 1:
        config, sub, x = (c.c_uint32 * 1024)(4096, 0, 0, 0, 0, 0, 200, 0), c.c_void_p(), Buffer([me.rank])
        members = (c.c_uint32 * 2)(2, 0)
        ok(hccl.HcclCreateSubCommConfig(c.byref(me.comm), 2, members, u64(7), int(me.rank == 0), config, c.byref(sub)))
        ok(hccl.HcclBroadcast(x, u64(1), INT32, 0, sub, me.stream))
        ok(me.wait())
        assert x.read() == [2]
    me.sum_ranks()


def one_process(_):
    comms, streams, buffers = (c.c_void_p * 2)(), [c.c_void_p(), c.c_void_p()], []
    ok(hccl.HcclCommInitAll(2, (c.c_int32 * 2)(0, 1), comms))
    for device, stream in enumerate(streams):
        ok(acl.aclrtSetDevice(device))
        ok(acl.aclrtCreateStream(c.byref(stream)))
        buffers.append(x := Buffer([device + 3]))
        ok(hccl.HcclAllReduce(x, x, u64(1), INT32, SUM, c.c_void_p(comms[device]), stream))
    for device, stream in enumerate(streams):
        ok(acl.aclrtSetDevice(device))
        ok(acl.aclrtSynchronizeStream(stream))
        assert buffers[device].read() == [7]


def shared_device(me):
    info = me.root_info()
    if me.rank == 0:
        time.sleep(0.3)  # A rank that comes after those two is told as well.
    fails(me.join(info), os.environ["SHARED"], "set_device", "FOOTHILL_DEVICES", code=E_PARA)
    me.meet("told")  # The root's process lives until then.


def engine_is_loaded_only_for_a_communicator(me):
    assert "gloo" not in Path("/proc/self/maps").read_text() and not sockets()
    ok(me.join())
    assert "gloo" in Path("/proc/self/maps").read_text()


def engine_thread_keeps_out_of_the_way(me):
    """It takes neither a signal that the program waits for, nor the core of the thread that woke it."""
    ok(me.join())
    assert os.SCHED_BATCH in thread_policies().values() and os.sched_getscheduler(0) == os.SCHED_OTHER
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    os.kill(os.getpid(), signal.SIGUSR1)
    assert signal.sigwait([signal.SIGUSR1]) == signal.SIGUSR1


def bad_arguments(me):
    ok(me.join())
    x = Buffer([0])
    fails(me.queue("Broadcast", x, u64(1), INT32, 2), "root is 2", "HcclBroadcast", f"rank {me.rank}", code=E_PARA)
    fails(me.queue("AllReduce", x, x, u64(1000), INT32, SUM), "sendBuf", code=E_PARA)
    fails(me.queue("AllReduce", x, x, u64(1), 7, SUM), "SUM of UINT8", code=E_NOT_SUPPORT)
    me.sum_ranks()


def killed_rank(me):
    ok(me.join())
    me.sum_ranks()
    me.meet("summed")
    if me.rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    ok(me.queue("Barrier"))
    fails(me.wait(), "HcclBarrier", "lost rank 1")
    fails(me.queue("Barrier"), "lost rank 1")


def rank_killed_half_way_through_a_message(me):
    """Tiny socket buffers keep a piece half-way nearly all the time. DIRECTION says what the killed rank does."""
    ok(me.join())
    x = Buffer(bytes(64 << 20))
    for link in links():
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    me.sum_ranks()
    name = "Send" if (me.rank == 1) == (os.environ["DIRECTION"] == "Send") else "Recv"
    ok(me.queue(name, x, u64(len(x.host)), INT32, 1 - me.rank))
    if me.rank == 1:
        while max(bytes_moved()) < 10_000:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGKILL)
    fails(me.wait(), "Hccl" + name, "lost rank 1")


def survivors_name_the_killed_rank(me):
    """Each finds out in its turn, when those before it have cut their links too."""
    ok(me.join())
    me.sum_ranks()
    me.meet("summed")
    if me.rank == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    if me.rank != 0:
        wait_for({1: "failed0", 3: "failed1"}[me.rank])
    x = Buffer([0])
    ok(me.queue("Recv", x, u64(1), INT32, {0: 2, 1: 0, 3: 1}[me.rank]))
    fails(me.wait(), "HcclRecv", "lost rank 2")
    Path(f"failed{me.rank}").touch()


def rank_that_leaves_when_it_is_done(me):
    """All share one core, on which the receivers' streams come last. So the root has left before they wake."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    ok(me.join(me.root_info("first")))
    me.sum_ranks()
    for thread, policy in thread_policies().items():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, os.sched_getaffinity(0))
            if me.rank != 0 and thread != os.getpid() and policy == os.SCHED_OTHER:
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
    for turn in range(3):
        ok(me.join(me.root_info(f"root{turn}")))
        x = Buffer([turn if me.rank == 0 else -1])
        me.run("Broadcast", x, u64(1), INT32, 0)
        ok(hccl.HcclCommDestroy(me.comm))
        assert x.read() == [turn]


def ranks_that_leave_at_once(me):
    for turn in range(60):
        ok(me.join(me.root_info(f"root{turn}")))
        ok(hccl.HcclCommDestroy(me.comm))


def rank_that_never_joins(me):
    if me.rank != 1:
        fails(me.join(), "rank 1 did not join", code=E_TIMEOUT)
        Path(f"gave_up{me.rank}").touch()
    wait_for("gave_up2")


def rank_that_stops_before_it_links(me):
    """The last rank stops once the root has heard from it. Each of the others dials it, or waits for its call."""

    def stop_once_heard():
        while max(bytes_moved(), default=0) < 32:
            time.sleep(0.001)
        stop()

    info, last = me.root_info(), me.ranks - 1
    me.meet("ready")
    if me.rank == last:
        threading.Thread(target=stop_once_heard, daemon=True).start()
        sys.exit(me.join(info))
    stopped, start = wait_for_stop(), time.monotonic()
    status, seconds = me.join(info), time.monotonic() - start
    Path(f"gave_up{me.rank}").touch()
    if me.rank == 0:
        for rank in range(last):
            wait_for(f"gave_up{rank}")
        os.kill(stopped, signal.SIGKILL)
    fails(status, f"rank {me.rank}", "link to rank")
    assert seconds < 3 * int(os.environ["HCCL_CONNECT_TIMEOUT"])


def writes_to_shut_links(me):
    """Each raises SIGPIPE. Rank 1 has stopped, so it cannot close the links first. CALL says which thread writes."""
    ok(me.join())
    me.sum_ranks()
    me.meet("summed")
    if me.rank == 1:
        stop()
    stopped = wait_for_stop()
    for link in links():
        link.shutdown(socket.SHUT_WR)
    if os.environ["CALL"] == "Barrier":
        ok(me.queue("Barrier"))
        fails(me.wait(), "rank 1")
    else:
        config, members = (c.c_uint32 * 1024)(4096, 0, 0, 0, 0, 0, 200, 0), (c.c_uint32 * 2)(0, 1)
        sub = c.c_void_p()
        fails(hccl.HcclCreateSubCommConfig(c.byref(me.comm), 2, members, u64(7), 0, config, c.byref(sub)), "rank 1")
    os.kill(stopped, signal.SIGKILL)


def rank_that_never_calls(me):
    ok(me.join())
    if me.rank == 0:
        ok(me.queue("Barrier"))
        fails(me.wait(), "HcclBarrier", "waited 1 s for rank 1")
        Path("gave_up").touch()
    wait_for("gave_up")


def differ(me, name, *arguments, words):
    ok(me.queue(name, *arguments))
    fails(me.wait(), "the calls differ", f"rank {me.rank}", *words)
    me.meet("told")


def different_calls(me):
    ok(me.join())
    x = Buffer([0])
    call = ("AllReduce", x, x, u64(1), INT32, SUM) if me.rank == 0 else ("Barrier",)
    differ(me, *call, words=["HcclAllReduce", "HcclBarrier"])


def different_counts(me):
    ok(me.join())
    x = Buffer([0, 0])
    differ(me, "AllReduce", x, x, u64(me.rank + 1), INT32, SUM, words=["HcclAllReduce"])


def different_roots(me):
    ok(me.join())
    differ(me, "Broadcast", Buffer([0]), u64(1), INT32, me.rank, words=["root 0", "root 1"])


def wrong_root_info(me):
    fails(me.join(c.create_string_buffer(b"\xff" * 4108, 4108)), "not from HcclGetRootInfo", code=E_PARA)
    info = me.root_info()
    fails(me.join(c.create_string_buffer(info.value[:-4] + b"zzzz", 4108)), "rank 0", "root", code=E_TCP_CONNECT)
    ok(me.join(info))


def strangers_at_the_root(me):
    info = me.root_info()
    _, host, port, _ = info.value.decode().split()
    silent, noisy = (socket.create_connection((host, int(port))) for _ in range(2)) if me.rank == 0 else (None, None)
    if noisy:
        noisy.sendall(b"GET / HTTP/1.1\r\n" + random.Random(0).randbytes(4000))
    Path(f"knocked{me.rank}").touch()
    wait_for("knocked0")
    ok(me.join(info))
    me.sum_ranks()
    if silent:
        silent.close()


def rank_table(me):
    ok(me.join_by_table(f"table{me.rank}.json"))
    me.sum_ranks()


def refused_rank_table(me):
    fails(me.join_by_table("table0.json"), "HcclCommInitClusterInfo", os.environ["CAUSE"])


def unwritten_parts(me):
    """Rank 1 gives bytes that it never wrote to a gather, and then adds them up."""
    ok(me.join())
    part, whole = Buffer([1]), Buffer([0, 0])
    if me.rank == 1:
        ok(acl.aclrtMalloc(c.byref(part._as_parameter_), part.bytes, 0))
    me.run("AllGather", part, whole, u64(1), INT32)
    me.run("AllReduce", whole, whole, u64(2), INT32, SUM)


def unsynchronised_read(me):
    ok(me.join())
    x = Buffer([0])
    ok(me.queue("AllReduce", x, x, u64(1), INT32, SUM))
    x.read()
    ok(me.wait())


main(globals())
