<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';
require __DIR__ . '/../queries/connect.php';

function tally(): void
{
    spin(300);
}

function rest(): void
{
    usleep(200_000);
}

// Starts when it is told to, and ends when its input does.
fgets(STDIN);
cli_set_process_title('renamed');
$pdo = connect_pdo(true);
for ($id = 0; $id < 25; $id++) {
    $pdo->query("SELECT name FROM fruit WHERE id = $id")->fetchAll();
}
tally();
rest();
fgets(STDIN);
