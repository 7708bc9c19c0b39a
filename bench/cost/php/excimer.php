<?php

// Prepended to each script. It notes only how much was collected, where real use would also send it somewhere.

declare(strict_types=1);

(function (): void {
    $profiler = new ExcimerProfiler();
    $profiler->setPeriod(1 / 99);
    $profiler->setEventType(EXCIMER_REAL);
    $profiler->start();

    register_shutdown_function(function () use ($profiler): void {
        $profiler->stop();
        if ($stacks = $profiler->getLog()->formatCollapsed()) {
            file_put_contents((string) get_cfg_var('bench.collected'), strlen($stacks) . "\n", FILE_APPEND);
        }
    });
})();
