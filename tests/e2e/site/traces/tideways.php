<?php

declare(strict_types=1);

// Prepended to a request, it leaves that profiler's counts in a file.
register_shutdown_function(static function (): void {
    file_put_contents(getenv('COUNTS_FILE'), json_encode(tideways_xhprof_disable()));
});
tideways_xhprof_enable();
