<?php

// Nothing that this does has been seen before: functions, stacks, statements and exceptions.

declare(strict_types=1);

const DEPTH = 300;
const QUERY_EVERY_FRAMES = 10;

function word(int $syllables): string
{
    $word = '';
    while ($syllables-- > 0) {
        $word .= 'bdfgklmnprstvz'[mt_rand(0, 13)] . 'aeiou'[mt_rand(0, 4)];
    }
    return $word;
}

function query(mysqli $database): void
{
    $columns = array_map(fn (): string => '1 AS ' . word(30), range(1, 50));
    $database->query('SELECT ' . implode(', ', $columns));
}

$inner = 'error' . word(20);
$code = "class $inner extends Exception {} function $inner(mysqli \$database): void { throw new $inner(); }";
for ($depth = 0; $depth < DEPTH; $depth++) {
    $outer = 'call' . word(50);
    $work = $depth % QUERY_EVERY_FRAMES === 0 ? 'query($database);' : '';
    $code .= "function $outer(mysqli \$database): void { $work $inner(\$database); }\n";
    $inner = $outer;
}
eval($code);

try {
    $inner(require __DIR__ . '/database.php');
} catch (Exception) {
    http_response_code(500);
}
