"""Tests of the Python package. Most run on every library and device that can be had."""

import logging
import os

import pytest
from hypothesis import HealthCheck, settings

import backends

# JAX would take most of the GPU, which the other frameworks need too.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A mesh needs more than one device.
os.environ["XLA_FLAGS"] = f"{os.getenv('XLA_FLAGS', '')} --xla_force_host_platform_device_count=2"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def fixture_of(*names):
    marks = {name: pytest.mark.gpu if name.endswith("cuda") else () for name in names}

    @pytest.fixture(scope="session", params=[pytest.param(n, marks=marks[n]) for n in names])
    def chosen(request):
        return backends.make(request.param)

    return chosen


STRIDED = ("numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda")
library = fixture_of(*STRIDED, "jax-cpu", "jax-cuda")
mutable = fixture_of(*STRIDED)
pytorch = fixture_of("torch-cpu", "torch-cuda")
xla = fixture_of("jax-cpu", "jax-cuda")


@pytest.fixture
def stores(tmp_path):
    """It makes stored arrays. Their libraries are optional, and so are imported only here."""
    from stores import Stores

    with Stores(tmp_path) as stores:
        yield stores


@pytest.fixture(scope="module")
def client():
    """A Dask cluster of worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="1GiB",
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
        set_as_default=False,
    ) as client:
        yield client
