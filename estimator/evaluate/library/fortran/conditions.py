"""The ways in which an I/O statement ends early, with gfortran's IOSTAT values and messages."""

from estimator.ir.fortran_runtime import END, END_OF_RECORD

NO_SUCH_FILE, FILE_EXISTS, BAD_VALUE, SHORT_RECORD = 2, 17, 5010, 5016


class Condition(Exception):
    """What a real run would meet too."""

    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message

    @property
    def flag(self) -> str:
        """The specifier that catches it."""
        return {END: "end", END_OF_RECORD: "eor"}.get(self.status, "err")


class NotModelled(Exception):
    """A transfer that these models cannot follow. Its argument is a noun phrase."""


def end_of_file() -> Condition:
    return Condition(END, "End of file")
