<?php

declare(strict_types=1);

use Symfony\Component\HttpFoundation\Request;

require '/usr/share/php/Symfony/Bundle/FrameworkBundle/autoload.php';
require __DIR__ . '/../src/BookController.php';
require __DIR__ . '/../src/Kernel.php';

$kernel = new App\Kernel('prod', false);
$response = $kernel->handle($request = Request::createFromGlobals())->send();
$kernel->terminate($request, $response);
