import pytest
from command import ROOT
from consumer import call


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree. It is moved, so that no absolute path from the install can work."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
