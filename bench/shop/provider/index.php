<?php

declare(strict_types=1);

// Plays the shop's payment provider, which is down for every third order.
require __DIR__ . '/../packages/autoload.php';

usleep(App\Faults::has('slow-upstream') ? 300_000 : 10_000);
if ((int) $_POST['order'] % 3 === 0) {
    http_response_code(503);
} else {
    echo bin2hex(random_bytes(8));
}
