<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function compute(): void
{
    spin(200);
}

function pause(): void
{
    usleep(300_000);
}

compute();
pause();
echo "done\n";
exit((int) ($argv[1] ?? 0));
