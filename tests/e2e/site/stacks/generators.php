<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function inner(): Generator
{
    for ($round = 0; $round < 4; $round++) {
        yield spin(50);
    }
}

function middle(): Generator
{
    yield from inner();
}

function outer(): Generator
{
    yield from middle();
}

function consume(): void
{
    foreach (outer() as $value) {
        echo $value;
    }
}

consume();
