<?php

declare(strict_types=1);

function fib(int $n): int
{
    return $n < 2 ? $n : fib($n - 1) + fib($n - 2);
}

echo fib((int) ($_GET['n'] ?? 15)), ' ', json_encode(opcache_get_status(false)['jit']['on']);
