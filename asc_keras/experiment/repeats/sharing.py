"""How several runs share the cores and the memory.

Weights depend on the number of threads. So that number follows only from the command and the machine, and never
from how many runs are left or how much memory is free.
"""

from dataclasses import dataclass

_USABLE_SHARE_OF_MEMORY = 0.75


@dataclass(frozen=True)
class Sharing:
    """The worker processes that train side by side.

    Attributes:
        processes: How many run at once.
        threads: How many threads each has.
        most_processes: How many may run at once at the end, so that the last run does not leave cores idle.
    """

    processes: int
    threads: int
    most_processes: int

    def allowed(self, unfinished: int) -> int:
        """Return how many processes may run while so many runs are unfinished."""
        is_last_round = unfinished <= self.most_processes
        return unfinished if is_last_round else self.processes


def share(
    runs: int, jobs: int | None, *, cores: int, bytes_per_run: int, total_bytes: int, free_bytes: int
) -> Sharing | None:
    """Return how to train runs side by side, or None if they should take turns in this process.

    Args:
        runs: All the runs of the command, finished or not.
        jobs: The most that may train at once, or None for one on each core.
        cores: The cores that they share.
        bytes_per_run: The memory that the largest run takes.
        total_bytes, free_bytes: The memory that the machine has, and that is free now.
    """
    fitting = int(_USABLE_SHARE_OF_MEMORY * total_bytes / bytes_per_run)
    processes = min(jobs or cores, runs, fitting)
    if processes <= 1:
        return None
    fitting_now = min(fitting, max(free_bytes // bytes_per_run, 1))
    most_processes = jobs or 2 * processes - 1
    return Sharing(
        processes=min(processes, fitting_now),
        threads=max(cores // processes, 1),
        most_processes=min(most_processes, fitting_now),
    )
