<?php

declare(strict_types=1);

require __DIR__ . '/../queries/connect.php';

// Stands wherever an application would have its users' data.
const SECRET = 'hush-marker';

function connect_redis(): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) getenv('REDIS_PORT'));
    return $redis;
}

/** Redis answers no one for this long. */
function pause_redis(Redis $redis, int $ms): Redis
{
    $redis->rawCommand('CLIENT', 'PAUSE', (string) $ms);
    return $redis;
}

function upstream_url(string $query, string $upstream = 'UPSTREAM'): string
{
    return sprintf('http://%1$s:%1$s@%2$s/%1$s?key=%1$s&%3$s', SECRET, getenv($upstream), $query);
}

function curl_to(string $url): CurlHandle
{
    $curl = curl_init($url);
    curl_setopt_array($curl, [CURLOPT_RETURNTRANSFER => true, CURLOPT_FOLLOWLOCATION => true]);
    return $curl;
}

function postgresql_address(): string
{
    $host = $_GET['host'] ?? '127.0.0.1';
    return sprintf('host=%s port=%d user=postgres password=%s', $host, getenv('PG_PORT'), SECRET);
}
