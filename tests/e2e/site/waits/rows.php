<?php

declare(strict_types=1);

// The first rows come at once, and the last after 100 ms.

require __DIR__ . '/clients.php';

const MYSQL = "SELECT REPEAT('x', 40000), SLEEP(seq DIV 3 / 10) FROM seq_1_to_3";
const POSTGRESQL = "SELECT repeat('x', 40000), pg_sleep(n / 3 * 0.1) FROM generate_series(1, 3) n";

function unbuffered(PDO $pdo): PDO
{
    $pdo->setAttribute(PDO::MYSQL_ATTR_USE_BUFFERED_QUERY, false);
    return $pdo;
}

function from_statement(mysqli $link): mysqli_result
{
    $statement = $link->prepare(MYSQL);
    $statement->execute();
    return $statement->get_result();
}

function beside_other_queries(PDOStatement $rows): Generator
{
    $other = connect_pdo(true);
    while ($row = $rows->fetch()) {
        $other->query('SELECT 1');
        yield $row;
    }
}

/** @return list<array<string, string>> */
function after_a_pause(PgSql\Connection $link): array
{
    pg_send_query($link, POSTGRESQL);
    usleep(150_000);
    return pg_fetch_all(pg_get_result($link));
}

$rows = match ($_GET['case']) {
    'mysqli' => connect_mysqli()->query(MYSQL),
    'mysqli-unbuffered' => ($link = connect_mysqli())->query(MYSQL, MYSQLI_USE_RESULT),
    'mysqli-prepared' => from_statement(connect_mysqli()),
    'pdo' => connect_pdo(true)->query(MYSQL),
    'pdo-prepared' => connect_pdo(false)->query(MYSQL),
    'pdo-unbuffered' => unbuffered(connect_pdo(true))->query(MYSQL)->fetchAll(),
    'pdo-unbuffered-loop' => unbuffered(connect_pdo(true))->query(MYSQL),
    'pdo-beside-other-queries' => beside_other_queries(unbuffered(connect_pdo(true))->query(MYSQL)),
    'postgresql-background' => after_a_pause(pg_connect(postgresql_address())),
    'postgresql' => (new PDO('pgsql:' . postgresql_address()))->query(POSTGRESQL),
};
$count = 0;
foreach ($rows as $row) {
    $count++;
}
echo $count;
