"""Backup and restore, as docs/store.md tells them."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import sqlalchemy as sa

from tests.servers.postgres import program


def back_up(url, path):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(sa.make_url(url).database)) as live:
            live.execute("VACUUM INTO ?", [str(path)])
    else:
        subprocess.run([program("pg_dump"), "-Fc", "-f", path, url], check=True)


def restore(path, url):
    if url.startswith("sqlite"):
        shutil.copy(path, sa.make_url(url).database)
    else:
        subprocess.run([program("pg_restore"), "--no-owner", "-d", url, path], check=True)
