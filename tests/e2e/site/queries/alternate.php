<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Each statement is freed before the next is prepared, so that they all get the same address.
$link = connect_mysqli();
foreach (['id', 'name', 'id', 'name', 'name'] as $column) {
    $statement = $link->prepare("SELECT $column FROM fruit WHERE id = ?");
    $statement->execute([1]);
    $statement->close();
    unset($statement);
}
