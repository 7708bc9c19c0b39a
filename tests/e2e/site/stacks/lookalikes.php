<?php

declare(strict_types=1);

// Stacks that differ only in a function whose code, or whose address, another one has too.

trait Naps
{
    public function nap(int $us): void
    {
        usleep($us);
    }
}

class Cat
{
    use Naps;
}

class Dog
{
    use Naps;
}

function call(callable $function, int ...$arguments): void
{
    $function(...$arguments);
}

$calls = [[[new Cat(), 'nap'], 2000], [[new Dog(), 'nap'], 2000], ['usleep', 2000], ['time_nanosleep', 0, 2000000]];
foreach ($calls as $call) {
    $function = array_shift($call);
    // Each closure is freed before the next is made, which so gets its address.
    call(isset($_GET['closures']) ? Closure::fromCallable($function) : $function, ...$call);
}
