"""A damaged or unwritable kernel cache costs a recompilation."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from knnparity.jit import compile_kernel

@compile_kernel
def increment(value):
    return value + 1

print(increment(1), len(increment.stats.cache_hits))
"""


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:40])


def zero_machine_code(path):
    content = bytearray(path.read_bytes())
    # The object file is the first large value in the entry.
    content[300:1300] = bytes(1000)
    path.write_bytes(content)


def replace_with_directory(path):
    path.unlink()
    path.mkdir()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "damage", "expected_hit_count"),
    [
        ("*.nbi", truncate_file, 1),
        ("*.nbc", zero_machine_code, 1),
        ("*.nb?", replace_with_directory, 0),
    ],
)
def test_a_damaged_cache_is_recompiled(tmp_path, pattern, damage, expected_hit_count):
    script = tmp_path / "kernel.py"
    script.write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def run_script():
        return subprocess.check_output([sys.executable, script], env=environment, text=True).split()

    assert run_script() == ["2", "0"]
    for path in list(tmp_path.rglob(pattern)):
        damage(path)
    assert run_script() == ["2", "0"]
    assert run_script() == ["2", str(expected_hit_count)]
