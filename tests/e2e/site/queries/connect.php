<?php

declare(strict_types=1);

function connect_pdo(bool $emulate, bool $tls = false): PDO
{
    $options = [PDO::ATTR_EMULATE_PREPARES => $emulate];
    if ($tls) {
        $options += [PDO::MYSQL_ATTR_SSL_CIPHER => 'DEFAULT', PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false];
    }
    $dsn = sprintf('mysql:host=127.0.0.1;port=%d;dbname=%s', getenv('DB_PORT'), getenv('DB_NAME'));
    return new PDO($dsn, getenv('DB_NAME'), getenv('DB_PASSWORD'), $options);
}

function connect_mysqli(bool $tls = false): mysqli
{
    $link = mysqli_init();
    $flags = $tls ? MYSQLI_CLIENT_SSL | MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT : 0;
    $name = getenv('DB_NAME');
    $link->real_connect('127.0.0.1', $name, getenv('DB_PASSWORD'), $name, (int) getenv('DB_PORT'), null, $flags);
    return $link;
}
