"""What a batch shows in the terminal: a bar, and one line for each file."""

import sys
from collections.abc import Iterable

import click
from tqdm import tqdm

from ..pipeline.remarks import NO_KIND_ADVICE
from .job import FileOutcome

BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Tally:
    """Follows `total` jobs, after the inputs `refused`. Failures and remarks go to stderr."""

    def __init__(self, total: int, refused: Iterable[FileOutcome]) -> None:
        self.counts = {"segmented": 0, "already done": 0, "kept": 0, "failed": 0}
        self._total, self._ended = total, 0
        self._shares: dict[str, float] = {}
        self._said: set[str] = set()
        self._bar = tqdm(total=total, bar_format=BAR, disable=None, leave=False, miniters=0)
        for outcome in refused:
            self._tell(outcome)

    def advance(self, name: str, share: float) -> None:
        """Show that `share` of the job called `name` is done."""
        self._bar.set_postfix_str(printable(name), refresh=False)
        self._bar.update(min(share - self._shares.get(name, 0), self._total - self._bar.n))
        self._shares[name] = share

    def add(self, outcome: FileOutcome) -> None:
        """Show how a job ended."""
        self._ended += 1
        self.advance(outcome.name, 1)
        self._tell(outcome)

    def summary(self) -> str:
        """Such as "11 segmented, 1 failed."."""
        return ", ".join(f"{count} {state}" for state, count in self.counts.items() if count) + "."

    def close(self) -> None:
        """Take the bar away."""
        self._bar.close()

    def _is_news(self, text: str) -> bool:
        is_news = text not in self._said
        self._said.add(text)
        return is_news

    def _tell(self, outcome: FileOutcome) -> None:
        with self._bar.external_write_mode():
            if outcome.chosen and self._is_news(outcome.chosen):
                click.echo(printable(outcome.chosen))
            if outcome.state in self.counts:
                self.counts[outcome.state] += 1
                start = "" if outcome.error else f"[{self._ended}/{self._total}] "
                line = f"{start}{outcome.name}: {outcome.error or outcome.state}"
                click.echo(printable(line), err=bool(outcome.error))
            for remark in outcome.remarks:
                if remark.endswith(NO_KIND_ADVICE) and not self._is_news(NO_KIND_ADVICE):
                    remark = remark.removesuffix(NO_KIND_ADVICE).strip()
                click.echo(printable(f"{outcome.name}: {remark}"), err=True)


def printable(text: str) -> str:
    """A file's name may hold line breaks, control codes, or what the output cannot encode."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
