"""Whether one part of the service works. `/healthz` reports these."""

import logging

_log = logging.getLogger("plainpage")


class Health:
    """Only changes are logged, so a part may report its state as often as it likes."""

    def __init__(self, name: str, *, is_vital: bool = False) -> None:
        self.name = name
        self.is_vital = is_vital
        """Nothing can be served without this part."""
        self.problem: str | None = None

    def report(self, problem: str | None, detail: str = "") -> None:
        """None if it works. Anyone may read `problem`, so paths and causes go in `detail`."""
        if problem and problem != self.problem:
            _log.warning("part=%s status=failed problem='%s' detail=%r", self.name, problem, detail)
        elif self.problem and not problem:
            _log.info("part=%s status=recovered", self.name)
        self.problem = problem
