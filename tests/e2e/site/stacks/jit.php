<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

function hot(): void
{
    spin();
}

hot();
$jit = opcache_get_status(false)['jit'];
echo json_encode(['compiled_bytes' => $jit['buffer_size'] - $jit['buffer_free']]);
