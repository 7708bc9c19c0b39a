<?php

declare(strict_types=1);

namespace Lattice\Http;

final class Request
{
    public function __construct(public readonly string $method, public readonly string $path)
    {
    }

    public static function fromGlobals(): self
    {
        return new self($_SERVER['REQUEST_METHOD'], explode('?', $_SERVER['REQUEST_URI'], 2)[0]);
    }
}
