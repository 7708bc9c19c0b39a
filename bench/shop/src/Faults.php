<?php

declare(strict_types=1);

namespace App;

/** The faults that the demo and the tests switch on, each by making a file. */
final class Faults
{
    public static function has(string $name): bool
    {
        return file_exists(getenv('SHOP_FAULTS') . "/$name");
    }
}
