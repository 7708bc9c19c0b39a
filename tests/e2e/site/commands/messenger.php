<?php

declare(strict_types=1);

namespace App\Handler;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Handler\HandlersLocator;
use Symfony\Component\Messenger\MessageBus;
use Symfony\Component\Messenger\Middleware\HandleMessageMiddleware;
use Symfony\Component\Messenger\Transport\InMemoryTransport;
use Symfony\Component\Messenger\Worker;

require 'Symfony/Component/Messenger/autoload.php';
require 'Symfony/Contracts/Service/autoload.php';
require __DIR__ . '/../spin.php';

// Starts when it is told to.
fgets(STDIN);

final class Invoice
{
}

final class InvoiceHandler
{
    public function __invoke(Invoice $invoice): void
    {
        spin(100);
    }
}

$handlers = new HandlersLocator([Invoice::class => [new InvoiceHandler()]]);
$transport = new InMemoryTransport();
for ($round = 0; $round < 4; $round++) {
    $transport->send(new Envelope(new Invoice()));
}
(new Worker([$transport], new MessageBus([new HandleMessageMiddleware($handlers)])))->run(['sleep' => 50_000]);
