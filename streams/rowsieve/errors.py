"""The failures that users see. Anything else that escapes is a bug."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Found = TypeVar("Found")


class RowsieveError(Exception):
    """A failure while running. The message names the place, the cause and the fix, and holds no row value."""

    exit_code = 1


class UsageError(RowsieveError):
    """The call or the topology is wrong, also when it is only wrong for this data."""

    exit_code = 2


class Problems(UsageError):
    """Several mistakes, reported at once."""

    def __init__(self, problems: Iterable[UsageError]) -> None:
        found = (one for p in problems for one in (p.problems if isinstance(p, Problems) else [p]))
        self.problems: list[UsageError] = list({str(problem): problem for problem in found}.values())
        super().__init__("\n\n".join(map(str, self.problems)))


def gather(names: Iterable[str], find: Callable[[str], Found | None]) -> dict[str, Found]:
    """What `find` gives for each name, where it gives anything. The mistakes of all are raised together."""
    found, problems = {}, []
    for name in names:
        try:
            if (result := find(name)) is not None:
                found[name] = result
        except UsageError as problem:
            problems.append(problem)
    if problems:
        raise Problems(problems)
    return found


class BadRecord(RowsieveError):
    """One record cannot be read, judged or written. `on_error` decides what follows; the catcher adds the place."""


class EvaluationError(BadRecord):
    """A condition has no answer for this row, as in a division by zero."""


class Unavailable(RowsieveError):
    """A service does not answer. No record is at fault, so this is never dead-lettered."""
