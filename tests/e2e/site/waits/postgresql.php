<?php

declare(strict_types=1);

// Runs one statement three times or `times`, with the client that `case` names. Each takes the server 20 ms.

require __DIR__ . '/clients.php';

const STATEMENT = 'SELECT pg_sleep(0.02) WHERE current_user <> %s';

/** @param array<int, bool|int> $options */
function run_prepared(PDO $pdo, array $options): void
{
    $statement = $pdo->prepare(sprintf(STATEMENT, '?'), $options);
    $statement->execute([SECRET]);
    $statement->fetch();
}

function run_by_name(PgSql\Connection $link, int $turn): void
{
    if ($turn === 0) {
        pg_prepare($link, 'wanted', sprintf(STATEMENT, '$1'));
        pg_prepare($link, 'other', 'SELECT 1');
    }
    pg_execute($link, 'wanted', [SECRET]);
}

function run_in_background(PgSql\Connection $link, string $sql): void
{
    pg_send_query($link, $sql);
    while (pg_get_result($link)) {
        continue;
    }
}

$case = $_GET['case'];
$address = postgresql_address();
$link = str_starts_with($case, 'pdo') ? new PDO("pgsql:$address") : pg_connect($address);
$sql = sprintf(STATEMENT, "'" . SECRET . "'");
for ($turn = 0; $turn < ($_GET['times'] ?? 3); $turn++) {
    match ($case) {
        'pdo-exec' => $link->exec($sql),
        'pdo-prepared' => run_prepared($link, []),
        'pdo-emulated' => run_prepared($link, [PDO::ATTR_EMULATE_PREPARES => true]),
        'pdo-cursor' => run_prepared($link, [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]),
        'pgsql-text' => pg_query($link, $sql),
        'pgsql-parameters' => pg_query_params($link, sprintf(STATEMENT, '$1'), [SECRET]),
        'pgsql-prepared' => run_by_name($link, $turn),
        'pgsql-background' => run_in_background($link, $sql),
    };
    usleep(isset($_GET['times']) ? 0 : 30_000);
}
