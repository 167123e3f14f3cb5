"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from fsevo.core.decision import Progress
from fsevo.search.loop import Callback

_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed} elapsed, {remaining} left{postfix}"


@contextmanager
def show_progress_bar(is_shown: bool, is_final: bool) -> Iterator[list[Callback]]:
    """Yield the callbacks that draw the bar: one, or none."""
    if not is_shown:
        yield []
        return
    label = "Searching" if is_final else "Validating"
    with tqdm(desc=label, total=1000, bar_format=_BAR_FORMAT, leave=is_final) as bar:

        def update_bar(progress: Progress) -> None:
            bar.set_postfix_str(f"{progress.n_evaluations} subsets scored", refresh=False)
            bar.update(int(1000 * progress.fraction_done) - bar.n)

        yield [update_bar]
        bar.update(bar.total - bar.n)
