"""One real cluster for all tests: two worker processes on 127.0.0.1, without a dashboard."""

import pytest

from tests.distributed.support import start_cluster


@pytest.fixture(scope="package")
def cluster_client():
    with start_cluster() as client:
        yield client


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2, 60)  # An earlier test may have killed one.
    return cluster_client
