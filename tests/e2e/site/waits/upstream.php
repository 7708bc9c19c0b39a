<?php

declare(strict_types=1);

// The web service that the other scripts call.
usleep(1000 * (int) ($_GET['ms'] ?? 0));
if (isset($_GET['redirect'])) {
    header("Location: {$_GET['redirect']}");
}
echo "first\n";
flush();
usleep(1000 * (int) ($_GET['body_ms'] ?? 0));
echo "second\n";
