"""Jobs of several processes on this machine's loopback. Each rank asserts what it sees, in scenarios.py."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCENARIOS = Path(__file__).with_name("scenarios.py")
# Debian's NumPy belongs to its own Python.
OPERATORS = ["/usr/bin/python3", "-B", SCENARIOS.with_name("operators.py")]


def table(*ranks, **changes):
    devices = [{"device_id": str(device), "rank_id": str(rank)} for device, rank in enumerate(ranks)]
    return {"status": "completed", "version": "1.0", "server_list": [{"server_id": "a", "device": devices}]} | changes


class Jobs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def job(self, scenario, ranks, statuses=None, launcher=(), each=None, program=None, **settings):
        """Returns what the ranks printed. `each` gives a rank further settings. It takes the device of its number."""
        own = {name: value for name, value in os.environ.items() if not name.startswith("HCCL_")}
        processes = [
            subprocess.Popen(
                [*launcher, *(program or [sys.executable, "-B", SCENARIOS]), scenario, str(rank), str(ranks)],
                text=True,
                cwd=self.folder,
                env=own | {"FOOTHILL_DEVICES": str(ranks)} | settings | (each(rank) if each else {}),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            for rank in range(ranks)
        ]
        for process in processes:
            self.addCleanup(process.kill)
        output = "".join(process.communicate(timeout=120)[0] for process in processes)
        self.assertEqual([process.returncode for process in processes], statuses or [0] * ranks, output)
        return output

    def listener(self):
        return self.enterContext(socket.create_server(("127.0.0.1", 0)))

    def test_collectives_of_two(self):
        self.job("collectives", 2)

    def test_collectives_of_three_in_small_pieces(self):
        self.job("collectives", 3, HCCL_BUFFSIZE="1")

    def test_uneven_collectives(self):
        self.job("uneven_collectives", 4)

    def test_sums_are_in_rank_order(self):
        self.job("sums_in_rank_order", 4)

    def test_halves_are_summed_in_float(self):
        self.job("halves_are_summed_in_float", 3)

    def test_an_all_reduce_moves_under_twice_its_bytes(self):
        self.job("all_reduce_moves_under_twice_its_bytes", 4)

    def test_messages(self):
        self.job("messages", 3)

    def test_messages_in_small_pieces(self):
        self.job("messages", 3, HCCL_BUFFSIZE="1")

    def test_collectives_in_graphs(self):
        self.assertNotIn("foothill: error", self.job("graphs", 2, FOOTHILL_CHECK="1"))

    def test_a_call_does_not_hold_up_its_caller(self):
        self.job("call_returns_before_its_peers_come", 2)

    def test_operators_that_communicate(self):
        self.job("on_atlas_a3", 3, program=OPERATORS, FOOTHILL_SOC="Ascend910_9391")
        (self.folder / "root").unlink()
        output = self.job("on_atlas_a2", 2, program=OPERATORS, FOOTHILL_CHECK="1")
        findings = [kind for kind in re.findall(r"foothill: \w+ \[(.*?)\]", output) if kind != "leak"]
        self.assertEqual(findings, ["missing-sync"] * 2, output)

    def test_sub_communicator(self):
        self.job("sub_communicator", 3)

    def test_two_devices_of_one_process(self):
        self.job("one_process", 1, FOOTHILL_DEVICES="2")

    def test_two_ranks_on_one_device_are_refused_on_every_rank(self):
        self.job("shared_device", 3, each=lambda rank: {"DEVICE": "011"[rank]}, SHARED="1 and 2 are both on device 1")

    def test_one_device_is_shared_whatever_number_each_rank_knows_it_by(self):
        seen = [{"ASCEND_RT_VISIBLE_DEVICES": "1", "DEVICE": "0"}, {}]
        self.job("shared_device", 2, each=seen.__getitem__, SHARED="0 and 1 are both on device 1")

    def test_each_rank_may_see_its_own_device_as_the_first(self):
        self.job("one_sum", 2, each=lambda rank: {"ASCEND_RT_VISIBLE_DEVICES": str(rank)}, DEVICE="0")

    def test_ranks_at_different_addresses_are_on_different_machines(self):
        self.job("one_sum", 2, each=lambda rank: {"HCCL_IF_IP": f"127.0.0.{rank + 1}"}, DEVICE="0")

    def test_ranks_of_a_table_need_their_own_devices_too(self):
        (self.folder / "table0.json").write_text(json.dumps(table(0, 1)))
        with self.listener() as spare:
            port = spare.getsockname()[1]
        self.job("refused_rank_table", 2, HCCL_IF_BASE_PORT=str(port), DEVICE="0", CAUSE="are both on device 0")

    def test_no_engine_and_no_socket_without_a_call(self):
        self.job("engine_is_loaded_only_for_a_communicator", 1)

    def test_the_engine_thread_keeps_out_of_the_way(self):
        self.job("engine_thread_keeps_out_of_the_way", 1)

    def test_bad_arguments(self):
        self.job("bad_arguments", 2)

    def test_killed_rank(self):
        self.job("killed_rank", 2, [0, -signal.SIGKILL])

    def test_rank_killed_half_way_through_a_message(self):
        for direction in ("Send", "Recv"):
            with self.subTest(direction):
                (self.folder / "root").unlink(missing_ok=True)
                scenario = "rank_killed_half_way_through_a_message"
                self.job(scenario, 2, [0, -signal.SIGKILL], DIRECTION=direction, HCCL_EXEC_TIMEOUT="20")

    def test_survivors_name_the_killed_rank(self):
        self.job("survivors_name_the_killed_rank", 4, [0, 0, -signal.SIGKILL, 0])

    def test_a_rank_may_leave_when_it_is_done(self):
        self.job("rank_that_leaves_when_it_is_done", 2, HCCL_CONNECT_TIMEOUT="20")

    def test_a_rank_may_leave_as_soon_as_it_has_joined(self):
        self.job("ranks_that_leave_at_once", 4, HCCL_CONNECT_TIMEOUT="20")

    def test_rank_that_never_joins(self):
        self.job("rank_that_never_joins", 3, HCCL_CONNECT_TIMEOUT="3")

    def test_rank_that_stops_before_it_links(self):
        self.job("rank_that_stops_before_it_links", 4, [0, 0, 0, -signal.SIGKILL], HCCL_CONNECT_TIMEOUT="3")

    def test_a_write_to_a_dead_link_does_not_end_the_process(self):
        for call in ("Barrier", "CreateSubCommConfig"):
            with self.subTest(call):
                for file in self.folder.iterdir():
                    file.unlink()
                self.job("writes_to_shut_links", 2, [0, -signal.SIGKILL], CALL=call, HCCL_EXEC_TIMEOUT="1")

    def test_rank_that_never_calls(self):
        self.job("rank_that_never_calls", 2, HCCL_EXEC_TIMEOUT="1")

    def test_different_calls(self):
        self.job("different_calls", 2)

    def test_different_counts(self):
        self.job("different_counts", 2)

    def test_different_roots(self):
        self.job("different_roots", 2)

    def test_wrong_root_info(self):
        self.job("wrong_root_info", 1)

    def test_strangers_at_the_root(self):
        self.job("strangers_at_the_root", 2)

    def test_rank_table_as_each_user_saves_it(self):
        text = json.dumps(table(0, 1), indent=2)
        (self.folder / "table0.json").write_text(text)
        (self.folder / "table1.json").write_text(
            text.replace('"0"', "0").replace('"1"', "1"), "utf-8-sig", newline="\r\n"
        )
        with self.listener() as spare:
            port = spare.getsockname()[1]
        self.job("rank_table", 2, HCCL_IF_BASE_PORT=str(port))

    def test_bad_rank_tables(self):
        for text, cause in [
            ("{", "is not JSON"),
            ("[]", "lacks a server_list"),
            (json.dumps(table(0, 0)), "lists rank 0 twice"),
            (json.dumps(table(0, 1)).replace('"device_id": "1"', '"device_id": "0"'), "to two ranks"),
            (json.dumps(table(0, 2)), "must count from 0"),
            (json.dumps(table("first")), "must be a whole number"),
            (json.dumps(table(0, status="initializing")), "initializing"),
        ]:
            (self.folder / "table0.json").write_text(text)
            self.job("refused_rank_table", 1, CAUSE=cause)

    def test_port_in_use(self):
        (self.folder / "table0.json").write_text(json.dumps(table(0)))
        port = self.listener().getsockname()[1]
        self.job("refused_rank_table", 1, HCCL_IF_BASE_PORT=str(port), CAUSE=f"cannot listen at 127.0.0.1 port {port}")

    def test_check_mode_sees_the_buffers(self):
        output = self.job("unsynchronised_read", 2, [1, 1], ["foothill", "check", "--"])
        self.assertRegex(output, r"(?s)\[missing-sync\].*HcclAllReduce")

    def test_check_mode_lets_a_collective_move_unwritten_bytes(self):
        output = self.job("unwritten_parts", 2, [0, 1], ["foothill", "check", "--"])
        self.assertRegex(
            output, r"(?s)\[uninitialized\] HcclAllReduce reads sendBuf, but its byte 4 .*HcclAllGather copied"
        )
        self.assertIn("summary: 1 error", output)

    def test_check_mode_says_where_a_rank_waited(self):
        output = self.job("rank_that_never_calls", 2, [1, 0], ["foothill", "check", "--"], HCCL_EXEC_TIMEOUT="1")
        self.assertRegex(output, r"(?s)\[collective\].*waited 1 s for rank 1.*scenarios\.py")

    def test_the_trace_has_all_ranks_on_one_timeline(self):
        ranks = 'for rank in 0 1 2; do FOOTHILL_DEVICES=3 RANK=$rank "$@" $rank 3 & done; wait'
        job = ["sh", "-c", ranks, "sh", sys.executable, "-B", SCENARIOS, "one_sum"]
        subprocess.run(["foothill", "trace", "-o", "trace.json", "--", *job], cwd=self.folder, check=True, timeout=120)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
        spans = [event for event in events if event["name"] == "HcclAllReduce"]
        self.assertCountEqual([names[span["pid"]][:6] for span in spans], ["rank 0", "rank 1", "rank 2"])
        # No rank can end it before all have begun.
        self.assertLess(max(span["ts"] for span in spans), min(span["ts"] + span["dur"] for span in spans))


unittest.main()
