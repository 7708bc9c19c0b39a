<?php

declare(strict_types=1);

namespace Lattice\Http;

final class SecurityHeadersMiddleware implements Middleware
{
    public function process(Request $request, callable $next): Response
    {
        return $next($request)->withHeader('X-Content-Type-Options', 'nosniff');
    }
}
