"""Detection of the repository's public URL, for the Binder and source buttons."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

# Only the host and the path are captured, so credentials in a remote URL never reach a page.
REMOTE_URL_PATTERN = re.compile(
    r"(?:\w+://)?(?:[^@/]+@)?(?P<host>github\.com|gitlab\.com)(?::\d+)?"
    r"[:/](?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def add_repository_buttons(app: Sphinx, config: Config) -> None:
    """Handle ``config-inited``: add the repository's options to ``html_theme_options``."""
    config.html_theme_options.update(get_repository_options(Path(app.srcdir)))


def get_repository_options(directory: Path) -> dict[str, str | bool | dict[str, str]]:
    """Return the theme options that enable the Binder and source buttons.

    Parameters
    ----------
    directory
        A directory in the Git work tree. In GitHub Actions, the environment takes precedence.

    Returns
    -------
    dict
        Entries for ``html_theme_options``. Empty unless ``origin`` is on GitHub or GitLab.
    """
    if "GITHUB_REPOSITORY" in os.environ:
        remote_url = f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}"
        revision = os.environ["GITHUB_SHA"]
    else:
        remote_url = _get_origin_url(directory)
        revision = "HEAD"  # the default branch: a local branch or commit may never be pushed
    match = REMOTE_URL_PATTERN.fullmatch(remote_url)
    if not match:
        return {}
    return {
        "repository_url": f"https://{match['host']}/{match['path']}",
        "repository_branch": revision,
        "use_repository_button": True,
        "use_source_button": True,
        "launch_buttons": {
            "binderhub_url": "https://mybinder.org",
            "notebook_interface": "jupyterlab",
        },
    }


def _get_origin_url(directory: Path) -> str:
    """Return the URL of the remote ``origin``, or an empty string if there is none."""
    if not shutil.which("git"):  # the book also builds from a downloaded archive
        return ""
    command = ["git", "config", "--get", "remote.origin.url"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    return process.stdout.strip()
