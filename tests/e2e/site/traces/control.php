<?php

declare(strict_types=1);

// Every way of leaving a function other than a plain return. `after` shows where the stack stands then.

function leaf(): void
{
}

function after(): void
{
}

function fail(int $depth): void
{
    $depth ? fail($depth - 1) : throw new RuntimeException();
}

function exceptions(): void
{
    for ($round = 0; $round < 3; $round++) {
        try {
            fail(2);
        } catch (RuntimeException) {
            after();
        }
    }
}

function numbers(): Generator
{
    for ($number = 0; $number < 5; $number++) {
        leaf();
        yield $number;
    }
}

function delegating(): Generator
{
    yield from numbers();
    yield from numbers();
}

function generators(): void
{
    foreach (delegating() as $number) {
        after();
    }
}

function pause(): void
{
    Fiber::suspend();
    leaf();
}

function strand(): void
{
    pause();
    pause();
}

function fibers(): void
{
    $fibers = [new Fiber('strand'), new Fiber('strand')];
    foreach (['start', 'resume', 'resume'] as $step) {
        foreach ($fibers as $fiber) {
            $fiber->$step();
            after();
        }
    }
}

function each_item(int $item): int
{
    leaf();
    return $item;
}

function callbacks(): void
{
    array_map('each_item', [1, 2, 3, 4]);
    after();
}

final class Magic
{
    public function __call(string $name, array $arguments): void
    {
        leaf();
    }

    public function __destruct()
    {
        leaf();
    }
}

function magic(): void
{
    $magic = new Magic();
    $magic->first();
    $magic->second();
    unset($magic);
    after();
}

function leave(string $how): void
{
    $how === 'exit' ? exit() : trigger_error('the end', E_USER_ERROR);
}

register_shutdown_function('after');
exceptions();
generators();
fibers();
callbacks();
magic();
leave($_GET['end'] ?? 'exit');
