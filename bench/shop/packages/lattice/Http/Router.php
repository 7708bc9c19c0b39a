<?php

declare(strict_types=1);

namespace Lattice\Http;

final class Router
{
    /** @var list<array{string, class-string<Controller>, string}> */
    private array $routes = [];

    /** @param class-string<Controller> $controller */
    public function add(string $method, string $pattern, string $controller, string $action): void
    {
        $expression = '#^' . $method . ' ' . str_replace('{id}', '(\d{1,9})', $pattern) . '$#';
        $this->routes[] = [$expression, $controller, $action];
    }

    /** @return array{class-string<Controller>, string, list<int>} the controller, its action and the ids */
    public function resolve(Request $request): array
    {
        foreach ($this->routes as [$expression, $controller, $action]) {
            if (preg_match($expression, "$request->method $request->path", $found)) {
                return [$controller, $action, array_map('intval', array_slice($found, 1))];
            }
        }
        throw new NotFound();
    }
}
