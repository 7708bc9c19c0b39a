<?php

declare(strict_types=1);

// For the soak. Each run has functions, a statement and now and then an exception that no other run had.
$word = $_GET['word'] ?? $argv[1];

for ($depth = 0; $depth < 8; $depth++) {
    $inner = $depth ? sprintf('%s_%d($work)', $word, $depth - 1) : '$work()';
    eval("function {$word}_$depth(\$work) { $inner; }");
}

("{$word}_7")(static function () use ($word): void {
    $name = getenv('DB_NAME');
    $link = new mysqli('127.0.0.1', $name, getenv('DB_PASSWORD'), $name, (int) getenv('DB_PORT'));
    $link->query("SELECT 1 AS plain_$word");
    $link->prepare("SELECT ? AS prepared_$word")->execute([1]);
    usleep(200);
    if ($word < 'b') {
        eval("class Failure_$word extends Exception {} throw new Failure_$word();");
    }
});
