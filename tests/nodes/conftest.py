import folder_paths
import installs
import pytest
import stand_ins
import tiny_job
from comfy_server import serve


@pytest.fixture(scope="session", autouse=True)
def _input_folder(tmp_path_factory):
    """Loading the pack puts its sample there."""
    folder_paths.set_input_directory(str(tmp_path_factory.mktemp("input")))


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return installs.commit_tree(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def server(repository, tmp_path_factory):
    """It runs the pack as the Registry delivers it."""

    def install(custom_nodes):
        installs.registry_archive(repository, custom_nodes / "comfyui-generaser")
        stand_ins.install(custom_nodes)

    with serve(tmp_path_factory.mktemp("output"), install) as running:
        tiny_job.write_files(running.folder / "input")
        yield running
