import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from rembric_hooks.lifecycle import stop_workers
from tests.support.isolation import confine_to_loopback
from tests.support.keychain import keychain  # noqa: F401  (a fixture)
from tests.support.sandbox import Sandbox

IN_CI = bool(os.environ.get("CI"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    confine_to_loopback()


@pytest.fixture(autouse=True)
def sandbox(tmp_path_factory, monkeypatch):
    """Every test gets a throw-away home and a cleared environment, and leaves no worker behind."""
    box = Sandbox(tmp_path_factory.mktemp("box"))
    monkeypatch.chdir(box.home)
    with mock.patch.dict(os.environ, box.environ, clear=True):
        yield box
        stop_workers(box.folders)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if IN_CI and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report
