"""One piece of advice after an audit that did not pass, with its command and its price."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from sosie.options import Words


@dataclass(frozen=True)
class NextStep:
    """`words` follow `sosie` on the command line, unless there is nothing to type. `price` is the
    cost in usefulness."""

    advice: str
    words: Words
    price: str

    @property
    def command(self) -> str:
        return shlex.join(["sosie", *map(str, self.words)]) if self.words else ""

    @property
    def without_folders(self) -> str:
        """The command for a report, which should not give away where files are kept."""
        return shlex.join(["sosie", *(w.name if isinstance(w, Path) else w for w in self.words)])

    def to_dict(self) -> dict[str, str]:
        return {"advice": self.advice, "command": self.command, "price": self.price}

    def __str__(self) -> str:
        return f"{self.advice} Price: {self.price}." + f" Type: {self.command}" * bool(self.words)
