import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from ensembla import DecisionTreeRegressor, RandomForestRegressor
from ensembla.runtime.threads import run_tasks, thread_count


def fit_and_predict(seed):
    X = np.random.default_rng(0).random((2_000, 5))
    return RandomForestRegressor(10, n_jobs=2, random_state=seed).fit(X, X.sum(axis=1)).predict(X)


def test_results_keep_their_order_and_the_first_failure_is_raised():
    assert run_tasks(lambda n: n * n, range(50), 4) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda n: 1 / (n - 20), range(50), 4)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblibs_workers_share_the_cores(backend):
    n_workers = max(2, joblib.cpu_count())
    ask = [joblib.delayed(thread_count)(None)] * n_workers
    assert set(joblib.Parallel(n_workers, backend=backend)(ask)) == {1}


def test_several_threads_can_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit_and_predict, range(8)))
    np.testing.assert_array_equal(together, list(map(fit_and_predict, range(8))))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    before = fit_and_predict(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_predict, [0]).get(120), before)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("model", [RandomForestRegressor(2_000), DecisionTreeRegressor()])
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_fit_and_keeps_the_old_model(model):
    X = np.random.default_rng(0).random((400_000, 12))
    before = model.fit(X[:20], X[:20, 0]).predict(X[:20])
    interrupt = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, np.roll(X[:, 0], 1))
    np.testing.assert_array_equal(model.predict(X[:20]), before)


def test_verbose_shows_progress_on_standard_error(capsys):
    RandomForestRegressor(7, verbose=1).fit(np.eye(9), range(9))
    printed = capsys.readouterr()
    assert not printed.out
    assert "Growing trees" in printed.err
