<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Answers that arrive outside the call that sent their query, and one that is to no query at all.

$link = connect_mysqli();
$other = connect_mysqli();

$link->query('SELECT 1 AS before_a_ping');
usleep(10_000);
$link->ping();

$link->query('SELECT SLEEP(0.2) AS sent_first', MYSQLI_ASYNC);
$other->query('SELECT SLEEP(0.05) AS sent_second', MYSQLI_ASYNC);
$other->reap_async_query();
usleep(10_000);
$link->reap_async_query();

$link->multi_query('SELECT 1 AS of_two; SELECT SLEEP(0.1)');
do {
    $link->store_result();
} while ($link->next_result());
