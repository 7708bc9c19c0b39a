<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

$job = new class {
    public function run(): void
    {
        spin();
    }
};
$job->run();
