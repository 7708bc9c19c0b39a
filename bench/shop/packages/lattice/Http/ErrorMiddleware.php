<?php

declare(strict_types=1);

namespace Lattice\Http;

final class ErrorMiddleware implements Middleware
{
    public function process(Request $request, callable $next): Response
    {
        try {
            return $next($request);
        } catch (NotFound) {
            return Response::json(['error' => 'not found'], 404);
        } catch (\Throwable $error) {
            return Response::json(['error' => $error::class], 500);
        }
    }
}
