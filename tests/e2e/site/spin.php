<?php

declare(strict_types=1);

function cpu_ms(): float
{
    $usage = getrusage();
    return ($usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']) * 1e3
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e3;
}

/** Uses this much CPU time, however busy the machine is; by default what the `ms` parameter says. */
function spin(?float $ms = null): int
{
    $end = cpu_ms() + ($ms ?? (float) ($_GET['ms'] ?? 200));
    $state = 1;
    while (cpu_ms() < $end) {
        for ($step = 0; $step < 20_000; $step++) {
            $state = ($state * 31 + $step) % 1_000_003;
        }
    }
    return $state;
}
