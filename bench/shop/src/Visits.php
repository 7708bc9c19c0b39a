<?php

declare(strict_types=1);

namespace App;

use Redis;

/** Counts page views in Redis. */
final class Visits
{
    public function count(string $page): int
    {
        $redis = new Redis();
        $redis->connect('127.0.0.1', (int) getenv('REDIS_PORT'));
        return $redis->incr("views:$page");
    }
}
