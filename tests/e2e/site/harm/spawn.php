<?php

declare(strict_types=1);

// Runs the command in the request's body, a JSON list, and prints its output and its exit status.
$process = proc_open(json_decode(file_get_contents('php://input')), [1 => ['pipe', 'w']], $pipes);
echo stream_get_contents($pipes[1]);
echo 'status ', proc_close($process);
