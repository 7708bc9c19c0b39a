<?php

declare(strict_types=1);

// Answers every path that is not a script.
usleep((int) ($_GET['sleep_us'] ?? 0));
http_response_code((int) ($_GET['status'] ?? 200));
echo getmypid();
