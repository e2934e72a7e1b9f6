"""A full disk or a kill during `save` leaves the old file whole."""

import errno
import signal
import subprocess
import sys

import pytest

import ensembla
from tests.reference import zoo

resource = pytest.importorskip("resource")

# The system ends a process whose file passes its size limit, unless Python ignores that signal.
KILLED_HALFWAY = """
import resource, signal, sys, ensembla
tree = ensembla.DecisionTreeRegressor()
tree.filling = list(range(10_000))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
ensembla.save(tree, sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    ensembla.save(zoo.fitted("RandomForestClassifier"), tmp_path / "model")
    return tmp_path / "model"


def test_no_room_for_the_new_file(old):
    model, content = zoo.fitted("RandomForestRegressor"), old.read_bytes()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(OSError, match="model") as failure:
            ensembla.save(model, old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert failure.value.errno == errno.EFBIG
    assert old.read_bytes() == content
    assert list(old.parent.iterdir()) == [old]


def test_a_kill_halfway_through_the_new_file(old):
    content = old.read_bytes()
    ended = subprocess.run([sys.executable, "-B", "-c", KILLED_HALFWAY, old])
    assert ended.returncode == -signal.SIGXFSZ
    assert old.read_bytes() == content
    (draft,) = set(old.parent.iterdir()) - {old}
    with pytest.raises(ValueError, match="damaged file"):
        ensembla.load(draft)
