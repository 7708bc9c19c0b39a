"""A site whose names would break a careless format or terminal, for the tests of exports and of apm_top."""

import shutil

from bench.stack import REPOSITORY, start_site

MARKUP = "<img src=x onerror=alert(1)>]]><script>alert(2)&;\" (1"
WIDE = "商品を探す"
ESCAPE = "\x1b]0;title\x07\x1b[2J\u202e"
RECURSION_DEPTH = 30

INDEX = f"""<?php
require 'spin.php';
function descend(int $depth): void {{
    $depth > 1 ? descend($depth - 1) : spin(120);
}}
function {WIDE}(): void {{
    spin(80);
    usleep(20_000);
}}
function wait_for_lock(): void {{
    flock(fopen(__FILE__, 'r'), LOCK_EX);
}}
if (str_starts_with($_SERVER['REQUEST_URI'], '/held')) {{
    wait_for_lock();
}} elseif (str_starts_with($_SERVER['REQUEST_URI'], '/work')) {{
    descend({RECURSION_DEPTH});
    {WIDE}();
    require '{MARKUP}.php';
    require '{ESCAPE}.php';
}}
"""


def start_awkward_site(stack):
    """/work runs all the awkward code, and /held waits while index.php is locked."""
    root = stack.folder("awkward")
    shutil.copy(REPOSITORY / "tests" / "e2e" / "site" / "spin.php", root)
    (root / "index.php").write_text(INDEX)
    for name in (MARKUP, ESCAPE):
        (root / f"{name}.php").write_text("<?php spin(80);")
    for path in root.iterdir():
        path.chmod(0o644)
    return start_site(stack, root, name="awkward")
