<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function briefly(): void
{
    spin(20);
}

briefly();
