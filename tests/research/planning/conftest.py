import pytest


@pytest.fixture(autouse=True)
def cubes(write):
    return write(
        "registry/cubes.yaml",
        "# ours\ncubes:\n"
        "  - {id: 10, name: Revenue, wave: 3, tier: 1}\n"
        "  - {id: 2, name: Search, wave: 1, tier: 3}  # keep\n"
        "  - {id: ops, name: Operations, wave: 1, tier: 2}\n",
    )
