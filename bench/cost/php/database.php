<?php

declare(strict_types=1);

$name = (string) getenv('DB_NAME');

return new mysqli('127.0.0.1', $name, (string) getenv('DB_PASSWORD'), $name, (int) getenv('DB_PORT'));
