"""The working tree in the forms in which people get it."""

import shutil
import subprocess

from environment import ROOT


def git(folder, *arguments):
    settings = "user.name=test", "user.email=", "commit.gpgsign=false", "core.autocrlf=false"
    command = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def commit_tree(repository):
    """All that git does not ignore, committed or not, into a new repository."""
    git(repository, "init", "-q", "--bare")
    in_tree = "--git-dir", repository, "--work-tree", ROOT
    git(ROOT, *in_tree, "add", "--all")
    git(ROOT, *in_tree, "commit", "-q", "-m", "The working tree")
    return repository


def clone(repository, folder):
    git(repository, "clone", "-q", ".", folder)


def registry_archive(repository, folder):
    """The tracked files, less those in .comfyignore."""
    clone(repository, folder)
    dropped = git(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-from=.comfyignore")
    git(folder, "rm", "-q", "--", *filter(None, dropped.split("\0")))
    shutil.rmtree(folder / ".git")
