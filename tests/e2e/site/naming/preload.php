<?php

declare(strict_types=1);

function preloaded(): string
{
    return 'preloaded';
}
