<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Runs one statement `times` times through the chosen `client`.

const LOOKUP = 'SELECT name FROM fruit WHERE id = ? AND name <> ?';

function with_pdo(PDO $pdo, int $times, string $value): void
{
    $statement = $pdo->prepare(LOOKUP);
    for ($id = 0; $id < $times; $id++) {
        $statement->execute([$id, $value]);
        $statement->fetchAll();
    }
}

function with_mysqli_text(mysqli $link, int $times, string $value): void
{
    for ($id = 0; $id < $times; $id++) {
        $link->query(sprintf(str_replace('?', '%s', LOOKUP), $id, "'" . $link->escape_string($value) . "'"));
    }
}

function with_mysqli_prepared(mysqli $link, int $times, string $value): void
{
    $prepared = $link->prepare(LOOKUP);
    for ($id = 0; $id < $times; $id++) {
        $prepared->execute([$id, $value]);
        $prepared->get_result();
    }
}

$tls = isset($_GET['tls']);
$times = (int) $_GET['times'];
$value = $_GET['value'] ?? 'quince';
[$run, $connection] = match ($_GET['client']) {
    'pdo-emulated' => ['with_pdo', connect_pdo(true, $tls)],
    'pdo-prepared' => ['with_pdo', connect_pdo(false, $tls)],
    'mysqli-text' => ['with_mysqli_text', connect_mysqli($tls)],
    'mysqli-prepared' => ['with_mysqli_prepared', connect_mysqli($tls)],
};
$run($connection, $times, $value);
