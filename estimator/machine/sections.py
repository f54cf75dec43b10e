"""What the sections of a machine file are built from: the kinds of figure, and how each is read."""

from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from estimator.machine import units


def _written(dimension: units.Dimension) -> WithJsonSchema:
    return WithJsonSchema(
        {"type": "string", "pattern": dimension.pattern, "examples": [dimension.example]}
    )


def _between(low: float, high: float) -> tuple[PlainValidator, WithJsonSchema]:
    def read(text: object) -> float:
        with suppress(ValueError):
            if low <= (number := float(str(text))) <= high:
                return number
        raise ValueError(f"this is not a number from {low:g} to {high:g}; write one without a unit")

    return PlainValidator(read), WithJsonSchema({"type": "number", "minimum": low, "maximum": high})


Number = Annotated[float, *_between(0.01, 1e6)]
Part = Annotated[float, *_between(0.001, 1)]
Share = Annotated[float, *_between(0, 1)]
Speed = Annotated[float, *_between(0.01, 1)]
Factor = Annotated[float, *_between(0.01, 100)]
Exponent = Annotated[float, *_between(0, 4)]
Count = Annotated[int, Field(ge=1, le=2**20)]
Hertz = Annotated[float, PlainValidator(units.frequency), _written(units.FREQUENCY)]
Size = Annotated[int, PlainValidator(units.size), _written(units.SIZE)]
Time = Annotated[units.Duration, PlainValidator(units.duration), _written(units.TIME)]
Rate = Annotated[units.Bandwidth, PlainValidator(units.bandwidth), _written(units.BANDWIDTH)]
Watts = Annotated[float, PlainValidator(units.power), _written(units.POWER)]
JoulesPerByte = Annotated[float, PlainValidator(units.energy_per_byte), _written(units.ENERGY)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
