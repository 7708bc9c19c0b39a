<?php

declare(strict_types=1);

require __DIR__ . '/../queries/connect.php';

// Starts when it is told to.
fgets(STDIN);
$pdo = connect_pdo(false);
$link = connect_mysqli();
$statement = $pdo->prepare('SELECT name FROM fruit WHERE id = ?');
for ($round = 0; $round < 20; $round++) {
    $link->query('SELECT name FROM fruit');
}
for ($round = 0; $round < 20; $round++) {
    $statement->execute([1]);
}
$link->query('SELECT SLEEP(0.05)');
