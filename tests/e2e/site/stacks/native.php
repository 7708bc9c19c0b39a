<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function make_garbage(): void
{
    static $kept = [];
    for ($made = 0; $made < 2000; $made++) {
        $node = new stdClass();
        $node->self = $node;
        $kept[$made] = $node;
    }
    $root = $kept;
    unset($root);
    gc_collect_cycles();
}

function compile(): void
{
    eval('return; ' . str_repeat('$a = $b + [1, 2][0] * 3; ', 1000));
}

for ($end = cpu_ms() + 400; cpu_ms() < $end;) {
    match ($_GET['work']) {
        'regex' => preg_match('/^(a|aa)+$/', str_repeat('a', 20) . 'b'),
        'garbage' => make_garbage(),
        'compiler' => compile(),
    };
}
