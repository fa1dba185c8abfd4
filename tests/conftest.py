import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The one skip that CI allows, as the data is not distributed. .ci/run always sets the variable.
NO_REFERENCE_DATA = "AGREEMENT_REFERENCE_DATA is not set"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Tests run side by side, so a fit keeps to its own process and thread unless a test says otherwise.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public ratings with published answers."""
    folder = os.environ.get("AGREEMENT_REFERENCE_DATA")
    if not folder:
        pytest.skip(NO_REFERENCE_DATA)
    assert Path(folder).is_dir(), f"AGREEMENT_REFERENCE_DATA is {folder!r}, which is not a folder"
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and NO_REFERENCE_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"A skipped test fails in CI: {report.longrepr}"
    return report
