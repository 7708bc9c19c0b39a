<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function in_fiber(): void
{
    Fiber::suspend();
    spin();
}

function schedule(): void
{
    $fiber = new Fiber('in_fiber');
    $fiber->start();
    $fiber->resume();
}

schedule();
