"""The same statements, run by the models and by gfortran's library, leave the same values."""

import random

import pytest

from tests.support.fortran_io import Variable, compiled, modelled

LISTS = [
    ("1 2 3", "ijk"),
    ("4,,6 ! a remark", "ijk"),
    (",7 , 8", "ijk"),
    ("9\n\n,10\n11 12\nnext", "i|j|k"),
    ("13,\n,14", "ijk"),
    ("2*5 2* 3*7", "vi|j"),
    ("1 / 2 3", "ijk"),
    ("1.5 2d-3 (1,-2.5e1) .TRUE. 'it''s' 12345678901", "xdzlsn"),
    ("1+2 .5 F word,more", "xdlst"),
    ("0.1\t7\r\n'a b'\r", "xds"),
    ("1.5", "i"),
    ("ten", "d"),
    ("99999999999", "i"),
    ("", "i"),
    ("21", "i|j"),
]
FORMATTED = [
    ("(i2,i3,1x,i1)", "12345678", "ijk"),
    ("(3i4)", " 1 2  -3", "ijk"),
    ("(bz,i4,bn,i4)", " 1 2 3  ", "ij"),
    ("(f5.2,e10.3)", "12345  1.5E+02", "xd"),
    ("(2p,f6.1,d8.2)", "  12.5  125d1", "xd"),
    ("(2i10)", "5,6", "ij"),
    ("(a3,a30)", "abcdefghijklmnopqrstuvwxyz0123456789", "st"),
    ("(a)", "short\r", "t"),
    ("(t5,i2,tl6,i1/l3)", "123456\n .f", "ijl"),
    ("(i1,(2i2))", "1 2 3\n 4 5\n 6", "i|v|j"),
    ("(z4,o3,b4)", "  ff 17 101", "ijk"),
    ("(2f4.1)", " 1.5-2.0", "z"),
    ("(i3)", "abc", "i"),
    ("(//i2)", "a\nb\n42", "i"),
]
NAMELISTS = [
    "&deck i=1, j = 2 x=1.5 d=2d0, l=.true. s='a/b!c' z=(1,2) /",
    "! &deck i=9 /\n&other i=8 /\n&decks i=7 /\n &DECK\n I=3 ! it's three\n V=1,2,,4\n/",
    "$deck v=2*7, 2*8 m(2,1)=5 m(:,3)=6,7 l=F $end",
    "&deck v(2:4:2)=11,12 s(2:3)='XY' i=, j=4, l=T x=3 &end",
    "&deck v(2)=21,22 i=1 i=2 m=6*0/\r\n",
    "&deck nothing=1 /",
    "&other i=1 /",
]
EDITS = ["f8.3", "f0.2", "f5.0", "f4.3", "e12.4", "1pe12.4", "2p,e14.5", "-1p,e12.4", "d15.7"]
EDITS += ["es11.3", "es14.4e3", "en13.3", "g12.4", "1pg14.6", "g15.5e3", "sp,f9.1", "e9.4"]


def agree(steps, tmp_path, monkeypatch, files=()):
    for folder in ("real", "model"):
        (tmp_path / folder).mkdir()
        for name, text in dict(files).items():
            (tmp_path / folder / name).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path / "model")
    printed, states = modelled(steps)
    true_printed, true_states = compiled(steps, tmp_path / "real")
    for step, state, true_state in zip(steps, states, true_states, strict=True):
        assert state == true_state, step
    assert printed == true_printed
    assert {path.name for path in (tmp_path / "model").iterdir()} == set(dict(files))


@pytest.mark.parametrize(
    "cases",
    [
        [({"fmt": "*"}, deck, items) for deck, items in LISTS],
        [({"fmt": fmt}, deck, items) for fmt, deck, items in FORMATTED],
        [({"nml": "deck"}, deck, "") for deck in NAMELISTS],
    ],
    ids=["list-directed", "formatted", "namelist"],
)
def test_input_decks(cases, tmp_path, monkeypatch):
    steps, files = [], {}
    for at, (control, deck, items) in enumerate(cases):
        files[f"deck{at}"] = deck + "\n"
        steps += [
            ("open", {"unit": 10, "file": f"deck{at}  ", "status": "OLD"}),
            ("read", {"unit": 10, **control}, items),
            ("close", {"unit": 10}),
        ]
    agree(steps, tmp_path, monkeypatch, files)


def test_output(tmp_path, monkeypatch):
    rng = random.Random(1)
    reals = [0.0, 1.0, -0.5, 0.09999999, 999.9996, 2.5, 1e-120, 12345678.9]
    reals += [rng.uniform(-1, 1) * 10 ** rng.randint(-6, 18) for _ in range(6)]
    cases = [(f"({edit})", reals) for edit in EDITS] + [("*", [real]) for real in reals]
    cases += [
        ("*", [b"a", b"b", 1, b"c", True, -20, "n", "x", "z"]),
        ("(i0,1x,i5.3,i2,i3.0,z4,b8.6,sp,i4)", [-7, 42, 100, 0, 255, 5, 3]),
        ("('it''s',a,a2,a5,l3,4hab c)", [b"one", b"two", b"six", False]),
        ("(a,t10,a,tl6,a,2x)", [b"left", b"right", b"m"]),
        ("(2(i2,:,','),/,(3i3))", list(range(9))),
        ("(*(g0,:,' '))", [1, b"and", True]),
        ("(a,$)", [b"no newline"]),
        ("(//' end',i3,' unseen')", []),
    ]
    agree([("write", {"unit": "*", "fmt": f}, items) for f, items in cases], tmp_path, monkeypatch)


def test_internal_files(tmp_path, monkeypatch):
    t, s = Variable("t"), Variable("s")
    steps = [
        ("write", {"unit": t, "fmt": "(a,i4.4,f6.2)"}, [b"run", "|", 12, "|", 2.5]),
        ("read", {"unit": t, "fmt": "(3x,i4,f6.0)"}, "id"),
        ("write", {"unit": t, "fmt": "*"}, [64, 32]),
        ("read", {"unit": t, "fmt": "*"}, "jk"),
        ("read", {"unit": t, "fmt": "*"}, "ijk"),
        ("write", {"unit": s, "fmt": "(i0)"}, [5]),
        ("read", {"unit": s, "fmt": "(i10)"}, "n"),
    ]
    agree(steps, tmp_path, monkeypatch)


def test_files_written_and_read_back(tmp_path, monkeypatch):
    text, binary, direct, stream = ({"unit": unit} for unit in (11, 12, 13, 14))
    steps = [
        ("open", {**text, "file": "absent", "status": "old"}),
        ("inquire", {"file": "notes", "exist": Variable("l")}),
        ("open", {**text, "file": "notes", "status": "replace"}),
        ("inquire", {"file": "notes", "exist": Variable("l"), "number": Variable("k")}),
        ("write", {**text, "fmt": "(a)", "advance": "no"}, [b"12"]),
        ("write", {**text, "fmt": "(a)"}, [b"345"]),
        ("write", {**text, "fmt": "*"}, [6, "|", 7.5]),
        ("rewind", text),
        ("read", {**text, "fmt": "(i2)", "advance": "no"}, "i"),
        ("read", {**text, "fmt": "(a)", "advance": "no", "size": Variable("j")}, "s"),
        ("read", {**text, "fmt": "*"}, "id"),
        ("read", {**text, "fmt": "*"}, "i"),
        ("backspace", text),
        ("backspace", text),
        ("read", {**text, "fmt": "*"}, "jx"),
        ("close", text),
        ("open", {**text, "file": "notes", "status": "new"}),
        ("open", {**text, "file": "notes", "position": "append"}),
        ("write", {**text, "nml": "deck"}),
        ("rewind", text),
        ("read", {**text, "fmt": "(2i1)"}, "ij"),
        ("read", {**text, "nml": "deck"}),
        ("close", {**text, "status": "delete"}),
        ("inquire", {"file": "notes", "exist": Variable("l")}),
        ("open", {**binary, "status": "scratch", "form": "unformatted"}),
        ("write", binary, [1, 2.5, b"abcdefgh"]),
        ("write", binary, [-3, 4]),
        ("rewind", binary),
        ("read", binary, "id"),
        ("read", binary, "jk"),
        ("backspace", binary),
        ("read", binary, "n"),
        ("read", binary, "i"),
        ("open", {**direct, "file": "table", "access": "direct", "recl": 8}),
        ("write", {**direct, "rec": 3}, [30, 31]),
        ("write", {**direct, "rec": 1}, [10]),
        ("read", {**direct, "rec": 3}, "ij"),
        ("open", {**stream, "file": "bytes", "access": "stream"}),
        ("write", stream, [1, 2, 3]),
        ("read", {**stream, "pos": 5}, "jk"),
        ("inquire", {**stream, "size": Variable("i"), "opened": Variable("l")}),
        ("open", {"newunit": Variable("i"), "file": "table2"}),
    ]
    agree(steps, tmp_path, monkeypatch)
