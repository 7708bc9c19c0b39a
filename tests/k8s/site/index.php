<?php

// Runs as many statements as the URL says, in a table named after the workload.

declare(strict_types=1);

function spin(): void
{
    $until = hrtime(true) + 20_000_000;
    while (hrtime(true) < $until) {
        continue;
    }
}

$database = new mysqli('localhost', 'root', '', 'site', 0, '/database/socket');
for ($i = 0; $i < (int) $_GET['queries']; $i++) {
    $database->query('SELECT id FROM ' . getenv('TABLE') . " WHERE id = $i");
}
spin();
echo PHP_VERSION;
