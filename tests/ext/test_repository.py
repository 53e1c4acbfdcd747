"""Detection of the repository's public URL."""

import subprocess

import pytest

from tidbd_site.repository import get_repository_options


@pytest.fixture(autouse=True)
def clear_github_actions_environment(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)


def create_repository(directory, remote_url):
    subprocess.run(["git", "init", "-q", directory], check=True)
    subprocess.run(["git", "-C", directory, "remote", "add", "origin", remote_url], check=True)


@pytest.mark.parametrize(
    "remote_url, expected_url",
    [
        ("https://github.com/owner/book.git", "https://github.com/owner/book"),
        ("git@github.com:owner/my.book.git", "https://github.com/owner/my.book"),
        ("ssh://git@gitlab.com:22/owner/book/", "https://gitlab.com/owner/book"),
        ("https://user:secret@github.com/owner/book", "https://github.com/owner/book"),
        ("/srv/git/book.git", None),
        ("git@example.org:owner/book.git", None),
    ],
)
def test_url_comes_only_from_a_public_remote(tmp_path, remote_url, expected_url):
    create_repository(tmp_path, remote_url)
    assert get_repository_options(tmp_path).get("repository_url") == expected_url


def test_github_actions_environment_sets_the_url_and_the_revision(tmp_path, monkeypatch):
    create_repository(tmp_path, "git@github.com:owner/book.git")
    local_options = get_repository_options(tmp_path)
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "other/fork")
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    assert get_repository_options(tmp_path) == local_options | {
        "repository_url": "https://github.com/other/fork",
        "repository_branch": "abc123",
    }
