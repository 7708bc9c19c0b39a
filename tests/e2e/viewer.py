"""`phpapm serve`, and a site with awkward names, for the tests of the API and of the pages."""

import re
import shutil

from bench.stack import PHPAPM, REPOSITORY, Api, Collector, Service, start_site

TOKEN = "c0rrect-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)>&;"


class Viewer(Service):
    def __init__(self, folder, database, token=None, flags=()):
        super().__init__(folder)
        self._flags = ["--db", database, "--listen", "127.0.0.1:0", *flags]
        if token:
            (folder / "token").write_text(f"{token}\n")
            self._flags += ["--token-file", folder / "token"]

    def start(self):
        self.spawn([PHPAPM, "serve", *self._flags])
        serving = self.wait_for(lambda: re.search(r"http://127\.0\.0\.1:(\d+)/", self.log), "phpapm to serve")
        self.api = Api(int(serving[1]))


def watch_markup(stack):
    """A collector that has profiled a request with MARKUP in the name of a file."""
    root = stack.folder("markup")
    shutil.copy(REPOSITORY / "tests" / "e2e" / "site" / "spin.php", root)
    (root / f"{MARKUP}.php").write_text("<?php require 'spin.php'; spin();")
    (root / "index.php").write_text(f"<?php require '{MARKUP}.php';")
    for path in root.iterdir():
        path.chmod(0o644)
    site = start_site(stack, root)
    collector = stack.start(Collector, pids=[site.fpm.pid])
    assert site.get("/<b>bold").status == 200
    collector.api.wait_for_requests(1)
    return collector
