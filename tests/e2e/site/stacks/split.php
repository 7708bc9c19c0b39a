<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function three_parts(): void
{
    spin(1500);
}

function one_part(): void
{
    spin(500);
}

three_parts();
one_part();
