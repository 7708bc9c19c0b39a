<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

// For the CLI. Forks, then replaces itself with the command in its arguments.
spin(20);
$child = pcntl_fork();
if ($child === 0) {
    spin(20);
    exit(7);
}
pcntl_waitpid($child, $status);
echo 'child ', pcntl_wifexited($status) ? pcntl_wexitstatus($status) : 'killed', "\n";
pcntl_exec($argv[1], array_slice($argv, 2));
