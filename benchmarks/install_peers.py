"""The peer packages, and a virtual environment for each under ``.peers``."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PEERS_DIRECTORY = Path(__file__).parent / ".peers"


class Peer(NamedTuple):
    """A package to compare with, and the Python versions that it installs on, newest first."""

    name: str
    requirement: str
    python_versions: tuple[str, ...]


ALBERTA = Peer("alberta", "alberta-framework==0.17.1", ("3.15", "3.14"))
SWIFTTD = Peer("swifttd", "swifttd==0.2.0", ("3.13", "3.12", "3.11"))


def install_peer(peer: Peer) -> Path | None:
    """Return the interpreter of the peer's virtual environment, or None if installation fails.

    The environment variable ALBERTA_PYTHON or SWIFTTD_PYTHON overrides the base interpreter.
    """
    venv_directory = PEERS_DIRECTORY / peer.name
    python = venv_directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    marker_file = venv_directory / peer.requirement
    if marker_file.exists():
        return python

    if override := os.environ.get(f"{peer.name.upper()}_PYTHON"):
        base_interpreters = [override]
    else:
        base_interpreters = [f"python{version}" for version in peer.python_versions]
    for base_interpreter in base_interpreters:
        venv_command = [base_interpreter, "-m", "venv", "--clear", str(venv_directory)]
        pip_command = [str(python), "-m", "pip", "install", "numpy", peer.requirement]
        try:
            subprocess.run(venv_command, check=True, capture_output=True)
            subprocess.run(pip_command, check=True, capture_output=True)
        except OSError, subprocess.CalledProcessError:
            continue
        marker_file.touch()
        return python

    versions = " or ".join(peer.python_versions)
    print(f"{peer.requirement} is missing: it needs Python {versions}", file=sys.stderr)
    return None
