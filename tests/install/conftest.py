import pytest
from command import ROOT
from consumer import call


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Moved after installing, so that no path to the checkout or the first place can work."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
