<?php

declare(strict_types=1);

require __DIR__ . '/clients.php';
require __DIR__ . '/../spin.php';

/** @return array<string, float> microseconds so far, by the kernel's own accounts */
function clocks(): array
{
    $queuedNs = (int) explode(' ', file_get_contents('/proc/self/schedstat'))[1];
    return ['wall' => hrtime(true) / 1e3, 'cpu' => cpu_ms() * 1e3, 'runqueue' => $queuedNs / 1e3];
}

/** @param array<string, float> $before */
function since(array $before, string $clock): float
{
    return clocks()[$clock] - $before[$clock];
}

function blocked_us(callable $work): float
{
    $before = clocks();
    $work();
    $after = clocks();
    return ($after['wall'] - $after['cpu'] - $after['runqueue'])
        - ($before['wall'] - $before['cpu'] - $before['runqueue']);
}

$start = clocks();
spin(50);
echo json_encode([
    'sleep' => blocked_us(fn () => usleep(40_000)),
    'db' => blocked_us(fn () => connect_mysqli()->query('SELECT SLEEP(0.06)')),
    'cache' => blocked_us(fn () => pause_redis(connect_redis(), 30)->get(SECRET)),
    'http' => blocked_us(fn () => curl_exec(curl_to(upstream_url('ms=70')))),
    'cpu' => since($start, 'cpu'),
    'runqueue' => since($start, 'runqueue'),
]);
