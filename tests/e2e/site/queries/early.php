<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Prepares a statement, and executes it three times once a file named "go" appears.
$link = connect_mysqli();
$statement = $link->prepare('SELECT SLEEP(?)');
file_put_contents('php://stderr', "statement prepared\n");
while (!file_exists(__DIR__ . '/go')) {
    usleep(10_000);
}
for ($round = 0; $round < 3; $round++) {
    $statement->execute([0.02]);
    $statement->get_result();
}
