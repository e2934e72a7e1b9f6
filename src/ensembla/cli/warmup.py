"""``ensembla warmup``."""

from ensembla.cli import display
from ensembla.cli.methods import METHODS


def warmup() -> None:
    """Compile the kernels now, so that no later run has to; for container images."""
    from ensembla.cli.rehearsal import rehearse
    from ensembla.runtime.progress import progress_bar

    with progress_bar("Warming up", len(METHODS), show=True) as advance:
        for method in METHODS:
            rehearse(method)
            advance(1)
    display.say([f"Ready: {', '.join(METHODS)}."])
