<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function descend(int $depth): int
{
    return 1 + ($depth > 1 ? descend($depth - 1) : spin());
}

echo descend((int) $_GET['depth']);
