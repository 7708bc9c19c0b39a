<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Short queries for `seconds`. Prints how many there were, and the microseconds of the slowest.
$link = connect_mysqli();
$end = hrtime(true) + $_GET['seconds'] * 1e9;
$slowest = 0;
for ($count = 0; ($start = hrtime(true)) < $end; $count++) {
    $link->query('SELECT SLEEP(0.001), "' . str_repeat('padding', 500) . '"');
    $slowest = max($slowest, hrtime(true) - $start);
}
echo json_encode(['count' => $count, 'slowest_us' => $slowest / 1000]);
