<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

// Prints the functions that the loaded profiler saw, if there is one.

function work(): void
{
    spin();
}

if (extension_loaded('excimer')) {
    $profiler = new ExcimerProfiler();
    $profiler->setPeriod(0.005);
    $profiler->start();
    work();
    $profiler->stop();
    echo $profiler->getLog()->formatCollapsed();
} elseif (extension_loaded('tideways_xhprof')) {
    tideways_xhprof_enable();
    work();
    echo implode("\n", array_keys(tideways_xhprof_disable()));
} else {
    work();
}
