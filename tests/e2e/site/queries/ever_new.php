<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// `count` statements that differ in a name.
$link = connect_mysqli();
foreach (range((int) $_GET['first'], $_GET['first'] + $_GET['count'] - 1) as $number) {
    $link->query('SELECT 1 AS ' . strtr("column$number", '0123456789', 'ghijklmnop'));
}
