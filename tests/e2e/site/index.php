<?php

declare(strict_types=1);

// Answers every path that is not a script.
if (isset($_GET['sleep_us'])) {
    usleep((int) $_GET['sleep_us']);
}
http_response_code((int) ($_GET['status'] ?? 200));
echo getmypid();
