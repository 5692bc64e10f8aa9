"""Shows the progress of training in a terminal."""

from tqdm import tqdm

from annotation.commands.files import note
from inference.spans.training import TrainingProgress


class TerminalProgress(TrainingProgress):
    def __init__(self) -> None:
        self.bar: tqdm | None = None

    def say(self, message: str) -> None:
        with tqdm.external_write_mode():
            note(message)

    def step(self, done: int, total: int, loss: float) -> None:
        if self.bar is None:
            self.bar = tqdm(total=total, desc="Training", unit="step", mininterval=1)
        self.bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
        self.bar.update()
        if done == total:
            self.bar.close()
