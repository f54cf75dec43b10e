"""What the models do where a real run would have more to go on."""

import os

import pytest

from estimator.evaluate.library.fortran import MODELS
from estimator.ir.fortran_runtime import INTRINSICS, PREFIX, STATEMENTS
from estimator.symbolic.values import Unknown
from tests.support.fortran_io import Program, Variable

UNIT = {"unit": 10}
LIST = {**UNIT, "fmt": "*"}


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Program([b"a.out", b"100", b"a long argument"])


def test_every_call_has_a_model():
    assert set(MODELS) == {PREFIX + name for name in (*STATEMENTS, *INTRINSICS)}


def test_standard_input_is_unknown(program):
    assert program.step("read", {"unit": "*", "fmt": "*"}, "i|j", catches=()) == 0
    assert program.value_of("i").what == program.value_of("j").what == "standard input"
    assert isinstance(program.step("read", {"unit": 5, "fmt": "*"}, "k"), Unknown)


def test_a_file_that_must_be_read_is_assumed(program):
    program.step("open", {**UNIT, "file": "in.dat", "status": "old"}, catches=())
    program.step("read", LIST, "i", catches=())
    assert "in.dat" in program.value_of("i").what
    assert (program.assumptions, program.status) == (["missing-input"], None)


def test_a_pipe_is_not_opened(program):
    os.mkfifo("pipe")
    program.step("open", {**UNIT, "file": "pipe"})
    program.step("read", LIST, "i")
    assert "not a regular file" in program.value_of("i").what


def test_a_condition_that_is_not_caught_stops_the_program(program, tmp_path):
    (tmp_path / "fort.10").write_text("many\n")
    program.step("read", LIST, "i", catches=["end"])
    assert program.status == 2
    assert b"Bad integer value `many`" in program.printed


def test_a_deck_may_start_with_a_byte_order_mark(program, tmp_path):
    (tmp_path / "fort.10").write_text("64\n", encoding="utf-8-sig")
    assert (program.step("read", LIST, "i"), program.value_of("i")) == (0, 64)


def test_field_data_is_forgotten_with_what_follows_it(program, tmp_path):
    (tmp_path / "fort.10").write_text("7 " + "1.5 " * 5000 + "\n8\n")
    program.declare("field", "real", 8, (5000,))
    program.step("read", LIST, ["i", "field"])
    program.step("read", LIST, "j")
    assert (program.value_of("i"), program.stores) == (7, 1)
    assert isinstance(program.value_of("field"), Unknown)
    assert isinstance(program.value_of("j"), Unknown)
    program.step("rewind", UNIT)
    program.step("read", LIST, "j")
    assert program.value_of("j") == 7


def test_an_unknown_item_spoils_what_it_is_written_to(program):
    program.step("cpu_time", {"time": Variable("d")})
    program.step("write", {"unit": "*", "fmt": "(a,f5.1,i2)"}, [b"took", "d", 3])
    assert program.printed == b"took    ? 3\n"
    program.step("write", {"unit": Variable("t"), "fmt": "*"}, ["d", "|", 1])
    assert program.value_of("t").what == "the time"
    program.step("write", LIST, ["d"])
    settled = dict(program.state)
    program.step("write", LIST, [1])
    assert program.state == settled
    program.step("rewind", UNIT)
    program.step("read", LIST, "i")
    assert "fort.10" in program.value_of("i").what


@pytest.mark.parametrize(
    "fmt", ["('no item')", "(999999999(999999999(1x)),i2)", "(i999999999)", "i2"]
)
def test_a_runaway_format_ends(program, fmt):
    program.step("write", {"unit": Variable("t"), "fmt": fmt}, [1])
    assert isinstance(program.value_of("t"), Unknown)


def test_arguments_and_environment(program, monkeypatch):
    outputs = {"value": Variable("s"), "length": Variable("i"), "status": Variable("j")}

    def answer(intrinsic, **given):
        program.step(intrinsic, {**given, **outputs})
        return program.bytes_of("s"), program.value_of("i"), program.value_of("j")

    monkeypatch.setenv("STEPS", "20")
    monkeypatch.delenv("UNSET", raising=False)
    assert program.step("command_argument_count", {}) == 2
    assert answer("get_command_argument", number=1) == (b"100     ", 3, 0)
    assert answer("get_command_argument", number=2) == (b"a long a", 15, -1)
    assert answer("get_command_argument", number=3)[2] > 0
    assert answer("get_environment_variable", name="STEPS ") == (b"20      ", 2, 0)
    assert answer("get_environment_variable", name="UNSET") == (b" " * 8, 0, 1)


def test_a_shell_command_is_not_run(program, tmp_path):
    program.step("system", {"command": "touch ran"})
    assert (program.assumptions, list(tmp_path.iterdir())) == (["external-call"], [])
