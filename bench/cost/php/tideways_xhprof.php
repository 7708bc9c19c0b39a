<?php

// As excimer.php, for a profiler that times every call.

declare(strict_types=1);

tideways_xhprof_enable();

register_shutdown_function(function (): void {
    $calls = tideways_xhprof_disable();
    // It has an entry for the script itself in any case.
    if (count($calls) > 1) {
        file_put_contents((string) get_cfg_var('bench.collected'), count($calls) . "\n", FILE_APPEND);
    }
});
