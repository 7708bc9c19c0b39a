"""Debian's WordPress with its default theme and 30 posts, kept off the network."""

import shutil
from pathlib import Path
from typing import Any

from .mariadb import MariaDB
from .service import REPOSITORY, StackError
from .site import Site, start_site
from .stack import Stack

PACKAGED = Path("/usr/share/wordpress")
OURS = REPOSITORY / "bench" / "wordpress"


def start_wordpress(stack: Stack, mariadb: MariaDB, **fpm_settings: Any) -> Site:
    """Posts are at /post-1/ to /post-30/."""
    # Debian's wp-config.php wants a file in /etc. To use our own, the scripts beside it have to be
    # copies: PHP resolves links before it looks for a neighbour.
    root = stack.copy(OURS)
    for packaged in PACKAGED.iterdir():
        if packaged.is_dir():
            (root / packaged.name).symlink_to(packaged)
        elif packaged.suffix == ".php" and packaged.name != "wp-config.php":
            shutil.copy(packaged, root)

    database = mariadb.create_database("wordpress")
    site = start_site(stack, root, name="wordpress", environment=database.environment, **fpm_settings)
    response = site.get("/set-up.php")
    if response.text != "installed":
        raise StackError(f"WordPress was not installed: {response.text[:2000]}\n{site.fpm.log}")
    (root / "set-up.php").unlink()
    return site
