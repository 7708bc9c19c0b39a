<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Config\Repository;
use Illuminate\Console\Application as Artisan;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Database\DatabaseManager;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Exceptions\Handler;
use Illuminate\Queue\Console\WorkCommand;

require 'Illuminate/autoload.php';
require __DIR__ . '/../spin.php';

// Starts when it is told to.
fgets(STDIN);

final class Throttle
{
    public function handle(object $job, callable $next): void
    {
        $next($job);
    }
}

final class Resize implements ShouldQueue
{
    use Queueable;

    public function handle(): void
    {
        spin(100);
    }
}

final class Mail implements ShouldQueue
{
    use Queueable;

    public function middleware(): array
    {
        return [new Throttle()];
    }

    public function handle(DatabaseManager $database): void
    {
        $database->select('SELECT SLEEP(0.05)');
    }
}

$app = new Application(sys_get_temp_dir());
$app->instance('config', new Repository([
    'cache' => ['default' => 'array', 'stores' => ['array' => ['driver' => 'array']]],
    'queue' => ['default' => 'jobs', 'connections' => [
        'jobs' => ['driver' => 'database', 'table' => 'jobs', 'queue' => 'default'],
    ]],
    'database' => ['default' => 'mysql', 'connections' => ['mysql' => [
        'driver' => 'mysql',
        'host' => '127.0.0.1',
        'port' => getenv('DB_PORT'),
        'database' => getenv('DB_NAME'),
        'username' => getenv('DB_NAME'),
        'password' => getenv('DB_PASSWORD'),
    ]]],
]));
$app->singleton(ExceptionHandler::class, Handler::class);
$app->register(\Illuminate\Bus\BusServiceProvider::class);
$app->register(\Illuminate\Cache\CacheServiceProvider::class);
$app->register(\Illuminate\Database\DatabaseServiceProvider::class);
$app->register(\Illuminate\Queue\QueueServiceProvider::class);
$app->boot();

$app['db']->statement(
    'CREATE TABLE jobs (id SERIAL, queue TEXT, payload TEXT, attempts INT, reserved_at INT, available_at INT,'
    . ' created_at INT)'
);
for ($round = 0; $round < 4; $round++) {
    $app['queue']->push(new Resize());
    $app['queue']->push(new Mail());
}

$artisan = new Artisan($app, $app['events'], $app->version());
$artisan->add(new WorkCommand($app['queue.worker'], $app['cache.store']));
exit($artisan->run());
