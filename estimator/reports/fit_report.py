"""What `p3t fit` prints."""

import json

from rich.text import Text

from estimator.calibrate.fitting.validation import Errors, Fit, Row
from estimator.reports.quantities import counted, physical, seconds
from estimator.reports.tables import Cell, columns, labelled
from estimator.reports.terminal import Screen, literal

FORMAT_VERSION = 1
_PARTS = "pure_compute", "overlap", "stall"


def as_json(fit: Fit) -> str:
    runs = [
        {
            "line": row.run.line,
            **{name: getattr(row.run.setting, name) for name in row.run.written},
            "measured": {"seconds": row.run.seconds, "joules": row.run.joules},
            "predicted": {"seconds": row.seconds, "joules": row.joules},
            "shares": row.shares and dict(zip(_PARTS, row.shares, strict=True)),
            "extrapolated": row.extrapolated,
        }
        for row in fit.rows
    ]
    errors = {"seconds": fit.time._asdict(), "joules": fit.energy and fit.energy._asdict()}
    document = {"format_version": FORMAT_VERSION, "left_out_error": errors, "runs": runs}
    return json.dumps(document, indent=2) + "\n"


def as_text(fit: Fit, screen: Screen) -> str:
    settings = counted(sum(row.run.seconds is not None for row in fit.rows), "setting")
    errors = [
        ("time", _errors(fit.time)),
        *([("energy", _errors(fit.energy))] if fit.energy else []),
    ]
    headings = [*fit.rows[0].run.written, "measured", "model", "error", "C/O/S %"]
    headings += ["energy", "error"] if fit.energy else []
    remarks = ["A measured run's `model` is from a fit without it."]
    if any(row.extrapolated and row.seconds for row in fit.rows):
        remarks.append("`~` marks a run outside the measured range, where the error is not known.")
    if not all(row.shares for row in fit.rows):
        remarks.append("`?`: these runs leave C/O/S open; vary frequency and memory_mode further.")
    return screen.show(
        [
            Text(f"Error on runs left out, of {settings}", "bold"),
            labelled(errors),
            Text(),
            *columns(headings, [_cells(row)[: len(headings)] for row in fit.rows]),
            *(Text(f"  {remark}", "dim") for remark in remarks),
        ]
    )


def _errors(errors: Errors) -> Text:
    return Text(", ".join(f"{name} {error:.1%}" for name, error in errors._asdict().items()))


def _cells(row: Row) -> list[Cell]:
    def error(predicted: float | None, measured: float | None) -> str:
        return f"{predicted / measured - 1:+.1%}" if predicted and measured else ""

    run, mark = row.run, "~" * row.extrapolated
    return [
        *map(literal, run.written.values()),
        seconds(run.seconds) if run.seconds else "",
        mark + seconds(row.seconds) if row.seconds else "",
        error(row.seconds, run.seconds),
        "/".join(f"{100 * share:.0f}" for share in row.shares) if row.shares else "?",
        mark + physical(row.joules, "J") if row.joules else "",
        error(row.joules, run.joules),
    ]
