import subprocess
import sys


def test_a_command_with_a_model_ends_without_a_librarys_complaints(trained, scenes):
    command = [sys.executable, "-m", "vltk", "eval", trained.folder, "--data", scenes]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "cider" in done.stdout and "leaked" not in done.stderr
