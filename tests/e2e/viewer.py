"""A browser, and a site with awkward names, for the tests of the API and of the pages."""

import contextlib
import json
import subprocess

from bench.stack import REPOSITORY, Collector, start_site

BROWSER_TESTS = REPOSITORY / "tests" / "browser"
SITE = REPOSITORY / "tests" / "e2e" / "site"
TOKEN = "c0rrect-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)>&;"


@contextlib.contextmanager
def browser():
    """Yields walk(name, api, argument), which takes a walk of tests/browser/walks in a fresh profile."""
    command = ["node", BROWSER_TESTS / "run.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def walk(name, api, argument=""):
            print(json.dumps([name, api.url, argument]), file=process.stdin, flush=True)
            failure = json.loads(process.stdout.readline() or '"the browser has ended"')
            assert failure is None, failure

        yield walk


def serve_files(stack, files, **fpm_settings):
    root = stack.folder("files")
    for name, text in files.items():
        (root / name).write_text(text)
        (root / name).chmod(0o644)
    return start_site(stack, root, **fpm_settings)


def watch_markup(stack, database):
    """A collector that has seen a request with MARKUP in its SQL, and in the name of a file that throws."""
    files = {
        "spin.php": (SITE / "spin.php").read_text(),
        "connect.php": (SITE / "queries" / "connect.php").read_text(),
        f"{MARKUP}.php": f"""<?php
            require 'spin.php';
            require 'connect.php';
            spin();
            connect_mysqli()->query('SELECT 1 AS `{MARKUP}`');
            throw new LogicException();""",
        "index.php": f"<?php require '{MARKUP}.php';",
    }
    site = serve_files(stack, files, environment=database.environment)
    collector = stack.start(Collector, pids=[site.fpm.pid])
    site.get("/<b>bold")
    collector.api.wait_for_requests(1)
    return collector
