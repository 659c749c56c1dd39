"""The probe as a user runs it: on Foothill itself, and on mock libraries that misbehave."""

import csv
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ["FOOTHILL_BUILD"]).resolve()
COMMAND = [BUILD / "bin/foothill", "probe"]
FOOTHILL, MOCK = BUILD / "lib64", BUILD / "tests/probe/mock"
ONLY_ON_A3 = "aclnnMoeUpdateExpert"
TYPE_COUNT = 15
FILE = "foothill-profile.csv"
HEAD = "foothill-profile: 1\nchip: Ascend910B3\ntoolkit: 8.0\noperator,type,outcome,code,values,message\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def environment(libraries, **variables):
    return {"LD_LIBRARY_PATH": str(libraries), "HOME": os.getcwd(), "TMPDIR": os.getcwd(), **variables}


def probe(libraries, *arguments, status=0, command=COMMAND, before=None, **variables):
    done = subprocess.run(
        [*command, *arguments],
        env=environment(libraries, **variables),
        preexec_fn=before,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def compare(path, status):
    return probe("", "--compare", path, status=status).stdout


def rows_of(path=FILE):
    rows = list(csv.DictReader(Path(path).read_text(encoding="ascii").splitlines()[3:]))
    by_call = {(row["operator"], row["type"]): row for row in rows}
    assert len(by_call) == len(rows)
    return by_call


def answer(row):
    return row["outcome"], int(row["code"]), row["values"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_foothill_agrees_with_itself():
    done = probe(FOOTHILL)
    assert f"Loaded {FOOTHILL}/libopapi.so" in done.stderr and "not a card's" in done.stderr
    assert 2 < done.stderr.count(" of ") < 50
    assert os.listdir() == [FILE]

    symbols = subprocess.check_output(["nm", "-D", "--defined-only", FOOTHILL / "libopapi.so"], text=True)
    operators = set(re.findall(r"(acl\w+)GetWorkspaceSize", symbols))
    operators -= set(filter(re.compile("AllReduce|AllGather|ReduceScatter|AlltoAll|Distribute").search, operators))
    rows = rows_of()
    assert {name for name, _ in rows} == operators and len(rows) == TYPE_COUNT * len(operators)
    assert [row for row in rows.values() if row["outcome"] not in ("ran", "refused") or row["values"] == "differ"] == []
    assert {name for (name, _), row in rows.items() if row["outcome"] == "ran"} == operators - {ONLY_ON_A3}
    assert len({name for (name, _), row in rows.items() if row["values"] == "agree"}) > len(operators) - 40
    assert answer(rows["aclnnInplaceNormal", "FLOAT"]) == ("ran", 0, "unchecked")
    assert answer(rows["aclnnSoftmax", "BOOL"]) == ("refused", 161002, "unchecked")
    assert "Differing: 0 operators" in compare(FILE, 0)


@pytest.mark.parametrize("first, second", [("Ascend910A", "Ascend910B3"), ("Ascend910B3", "Ascend910A")])
def test_a_profile_gives_its_chips_answers(first, second):
    def answers(path, **variables):
        probe(FOOTHILL, "--only", "Add,InplaceMuls,Mm,MaxDim,ForeachSqrt,LayerNorm,Cast,Cat", "-o", path, **variables)
        return {call: answer(row) for call, row in rows_of(path).items()}

    expected = answers("first.csv", FOOTHILL_SOC=first)
    assert answers("second.csv", FOOTHILL_SOC=second) != expected
    assert answers("loaded.csv", FOOTHILL_SOC=second, FOOTHILL_PROFILE="first.csv") == expected
    text = Path("first.csv").read_text()
    Path("rows.csv").write_text(text.replace(f"chip: {first}", "chip: Ascend999"))
    assert answers("from_rows.csv", FOOTHILL_SOC=second, FOOTHILL_PROFILE="rows.csv") == expected

    compare("first.csv", 0)
    Path("other.csv").write_text(text.replace(f"chip: {first}", f"chip: {second}"))
    assert "aclnnAdd\n  BFLOAT16: the card" in compare("other.csv", 1)


def test_a_copy_needs_only_the_c_library():
    shutil.copy(BUILD / "bin/foothill-probe", "copy")
    dynamic = subprocess.check_output(["readelf", "-d", "copy"], text=True)
    assert "PATH" not in dynamic
    assert all(re.match(r"ld-linux|lib(c|m|dl|pthread)\.so", name) for name in re.findall(r"NEEDED.*\[(.*)]", dynamic))
    done = probe(MOCK, "--only", "aclnnNeg", "--device", "1", command=["./copy"])
    assert f"Loaded {MOCK}/libascendcl.so" in done.stderr and "not a card's" not in done.stderr
    assert Path(FILE).read_text().splitlines()[1:3] == ["chip: Ascend910B4", "toolkit: unknown"]
    assert answer(rows_of()["aclnnNeg", "FLOAT"]) == ("ran", 0, "agree")


def test_a_toolkit_that_tells_no_version_is_known_by_its_record():
    shutil.copytree(MOCK, "toolkit/lib64", symlinks=True)
    Path("toolkit/ascend_toolkit_install.info").write_text("package_name=toolkit\nversion=8.0.RC3\n")
    probe(Path("toolkit/lib64").resolve(), "--only", "Neg")
    assert "\ntoolkit: 8.0.RC3\n" in Path(FILE).read_text()


def test_progress_goes_to_no_other_place():
    probe(MOCK, "--only", "Neg", before=lambda: os.closerange(0, 3))
    probe(MOCK, "--only", "Abs", before=lambda: os.close(2))
    assert len(rows_of()) == 2 * TYPE_COUNT

    screen, terminal = os.openpty()
    probe(MOCK, "--only", "Erf", before=lambda: os.dup2(terminal, 2))
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"\r1 of 15: aclnnErf in BOOL\x1b[K\r2 of 15: " in shown


def test_each_misbehaviour_is_recorded_against_its_own_call():
    def allow_core_dumps():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    operators = "Sin,Sinh,Cos,Exp,Relu,Abs,Tan,Log,Erf,Neg"
    done = probe(MOCK, "--only", operators, "--time-limit", "1", before=allow_core_dumps)
    assert "chatter" not in (done.stdout + done.stderr).lower()
    assert os.listdir() == [FILE]
    rows = rows_of()
    in_float = {name.removeprefix("aclnn"): row for (name, type), row in rows.items() if type == "FLOAT"}
    assert {name: answer(row) for name, row in in_float.items()} == {
        "Sin": ("crashed", 0, "unchecked"),
        "Sinh": ("crashed", 0, "unchecked"),
        "Cos": ("timed-out", 0, "unchecked"),
        "Exp": ("failed", 507035, "unchecked"),
        "Relu": ("ran", 0, "agree"),
        "Abs": ("ran", 0, "differ"),
        "Tan": ("failed", 561103, "unchecked"),
        "Log": ("refused", 561103, "unchecked"),
        "Erf": ("missing", 0, "unchecked"),
        "Neg": ("ran", 0, "agree"),
    }
    for (name, type), row in rows.items():
        if type != "FLOAT" and name not in ("aclnnLog", "aclnnErf"):
            assert (*answer(row), row["message"]) == ("refused", 161002, "unchecked", "")
    assert "Segmentation fault" in in_float["Sin"]["message"] and "status 3" in in_float["Sinh"]["message"]
    assert "32 of 64 values differ, by up to 0.5 in" in in_float["Abs"]["message"]
    assert in_float["Log"]["message"] == r"""'=1+1,"quoted"; ``` # @someone <b>\x1b[2J\xff"""

    report = compare(FILE, 1)
    assert report.startswith("```text\nChip:      Ascend910B4\n")
    assert re.findall(r"^\s*```.*", report, re.MULTILINE) == ["```text", "```"]
    assert report.replace("\n", "").isprintable()
    assert "aclnnErf: no type ran: the library lacks it. Foothill runs " in report
    assert re.search(r"^aclnnLog: no type ran: the card refused it with 561103\. .* Card: '=1\+1", report, re.MULTILINE)
    assert "  FLOAT: the card ran it with other values, and Foothill runs it\n    Card: 32 of 64" in report
    assert "aclnnTan: no type ran: the card refused it with 161002, or the card failed it with 561103." in report


def test_a_workspace_that_cannot_be_had_does_not_stop_it():
    probe(MOCK, "--only", "Sqrt,Neg")
    rows = rows_of()
    assert rows["aclnnSqrt", "FLOAT"]["outcome"] == "crashed" and "207001" in rows["aclnnSqrt", "FLOAT"]["message"]
    assert answer(rows["aclnnNeg", "FLOAT"]) == ("ran", 0, "agree")


def test_a_device_that_stays_broken_is_blamed_on_no_other_call():
    def go_on_after_a_reset(status):
        Path("broken-device").unlink(missing_ok=True)
        return probe(MOCK, "--only", "Neg,Tanh,Abs", status=status).stderr

    # Tanh is first tried in a process that has made other calls, and only then in one of its own.
    for _ in range(2):
        assert "aclnnNeg ran in FLOAT before" in go_on_after_a_reset(2)
    assert "may need a reset" in probe(MOCK, "--only", "Abs", status=2).stderr
    go_on_after_a_reset(0)
    assert [call for call, row in rows_of().items() if row["outcome"] == "failed"] == [("aclnnTanh", "FLOAT")]
    assert rows_of()["aclnnAbs", "FLOAT"]["outcome"] == "ran"


def test_a_profile_is_found_after_a_change_of_folder():
    Path(FILE).write_text(HEAD.replace("Ascend910B3", "Ascend999"))
    command = [COMMAND[0], "run", "--", "/bin/sh", "-c", 'cd / && "$0" info', COMMAND[0]]
    assert re.search(r"^chip +Ascend999", probe("", command=command, FOOTHILL_PROFILE=FILE).stdout, re.MULTILINE)


def test_compare_names_each_kind_of_difference():
    lines = [
        "aclnnSoftmax,FLOAT,ran,0,agree,",
        "aclnnSoftmax,INT32,refused,161002,unchecked,as Foothill does",
        "aclnnSoftmax,INT8,refused,561103,unchecked,",
        "aclnnSoftmax,BOOL,ran,0,unchecked,",
        "aclnnSoftmax,UINT8,ran,0,unchecked,",
        "aclnnSoftmax,FLOAT16,refused,161002,unchecked,no \x1b]0;halves\x07",
        "aclnnAdd,FLOAT,crashed,0,unchecked,",
        "aclnnFusedSgd,FLOAT,timed-out,0,unchecked,",
        "aclnnMul,FLOAT,ran,0,agree,",
        "aclnnFromTheFuture,FLOAT,ran,0,agree,",
    ]
    Path(FILE).write_text(HEAD + "\n".join(lines))
    report = [line for line in compare(FILE, 1).splitlines() if not line.startswith("    Foothill: ")]
    assert report[2] == "Toolkit:   8.0" and "rules for Ascend910B3" in report[3]
    assert report[4:-1] == [
        "Tried:     10 calls of 5 operators",
        "Differing: 4 operators",
        "",
        "aclnnAdd",
        "  FLOAT: it crashed (the signature is known), and Foothill runs it",
        "aclnnFromTheFuture: the card ran it, and this Foothill has no such operator",
        "aclnnFusedSgd",
        "  FLOAT: it hung (the signature is a guess), and Foothill runs it",
        "aclnnSoftmax",
        "  BOOL, UINT8: the card ran it, and Foothill refuses it with 161002",
        "  INT8: the card refused it with 561103, and Foothill refuses it with 161002",
        "  FLOAT16: the card refused it with 161002, and Foothill runs it",
        r"    Card: no \x1b]0;halves\x07",
    ]
    # The rules that it compares with are the built-in ones, even while that profile is in use.
    probe("", "--compare", FILE, status=1, FOOTHILL_PROFILE=FILE)
    Path(FILE).write_text(HEAD + "aclnnAdd,FLOAT,walked,0,agree,")
    assert f"{FILE}:5:" in probe("", "--compare", FILE, status=2).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_after_a_kill_and_leaves_no_process(ending):
    marker = Path("hanging")
    with subprocess.Popen(
        [*COMMAND, "--only", "Neg,Cos"],
        env=environment(MOCK, MOCK_HANGING=str(marker)),
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        try:
            wait_until(lambda: marker.exists() and marker.read_text().endswith("\n"))
            assert "another probe is writing" in probe(MOCK, status=2).stderr
        finally:
            os.killpg(first.pid, ending)
    assert first.returncode == -ending
    wait_until(lambda: not is_running(int(marker.read_text())))
    before = Path(FILE).read_text()
    assert ("aclnnCos", "FLOAT16") in rows_of() and ("aclnnCos", "FLOAT") not in rows_of()

    assert "Resuming" in probe(MOCK, "--only", "Neg,Cos", "--time-limit", "1").stderr
    assert Path(FILE).read_text().startswith(before) and len(rows_of()) == 2 * TYPE_COUNT


def test_it_resumes_a_file_that_a_spreadsheet_saved():
    probe(MOCK, "--only", "Neg,Log", "-o", "whole.csv")
    lines = [
        "\ufefffoothill-profile: 1;;;;;;",
        "chip: Ascend910B4;;;;;;",
        "toolkit: unknown;;;;;;",
        "from the rack by the door;;;;;;",
        "Type;Operator;Seen by;Outcome;Message;Code;Values",
        "FLOAT;aclnnNeg;me;ran;;0;agree",
    ]
    saved = "\r\n".join(lines).encode()
    Path(FILE).write_bytes(saved)
    probe(MOCK, "--only", "Neg,Log")
    assert Path(FILE).read_bytes().startswith(saved + b"\r\nBOOL;aclnnNeg;;refused;;161002;unchecked\r\n")
    assert compare(FILE, 1) == compare("whole.csv", 1)


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("My notes\n", "this is no profile"),
        (HEAD.replace("8.0", "unknown"), "is of Ascend910B3 with the toolkit unknown, but this is Ascend910B4"),
        (HEAD.replace("B3", "B4"), "with the toolkit 8.0, but this is Ascend910B4 with unknown"),
        (HEAD.replace(": 1", ": 2"), "use a newer one"),
    ],
)
def test_another_file_is_left_alone(text, complaint):
    Path(FILE).write_text(text)
    assert complaint in probe(MOCK, "--only", "Neg", status=2).stderr
    assert Path(FILE).read_text() == text


def test_trouble_that_is_no_operators_is_not_recorded():
    assert "cannot load libascendcl.so" in probe("", status=2).stderr
    assert "aclrtSetDevice failed with 107001. there are two devices" in probe(MOCK, "--device", "2", status=2).stderr
    assert "there is no operator Nonesuch" in probe(MOCK, "--only", "Neg,Nonesuch", status=2).stderr
    assert "must be above 0" in probe(MOCK, "--time-limit", "nan", status=2).stderr
    assert "not a regular file" in probe(MOCK, "-o", ".", status=2).stderr
    assert os.listdir() == []
    assert "aclrtMalloc failed with 207001" in probe(MOCK, "--only", "Neg", status=2, MOCK_FULL="1").stderr
    assert rows_of() == {}


def test_a_full_disk_leaves_whole_lines():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    assert "cannot write" in probe(MOCK, "--only", "Neg", status=2, before=limit_file_size).stderr
    assert 0 < len(rows_of()) < TYPE_COUNT and Path(FILE).read_text().endswith("\n")
    probe(MOCK, "--only", "Neg")
    assert len(rows_of()) == TYPE_COUNT
