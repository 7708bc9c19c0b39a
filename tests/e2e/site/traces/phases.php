<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function tiny(): void
{
}

function chatter(int $calls): void
{
    for ($call = 0; $call < $calls; $call++) {
        tiny();
    }
}

function compute(float $ms): void
{
    spin($ms);
}

function rest(int $ms): void
{
    usleep($ms * 1000);
}

function await_file(string $path): void
{
    while (!file_exists($path)) {
        usleep(1000);
    }
}

if (isset($_GET['gate'])) {
    await_file($_GET['gate']);
}
chatter((int) ($_GET['calls'] ?? 0));
compute((float) ($_GET['cpu_ms'] ?? 0));
rest((int) ($_GET['sleep_ms'] ?? 0));
echo getmypid();
