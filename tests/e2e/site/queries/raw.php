<?php

declare(strict_types=1);

require __DIR__ . '/connect.php';

// Sends the request's body as one statement, whether or not the server accepts it.
mysqli_report(MYSQLI_REPORT_OFF);
echo connect_mysqli()->query(file_get_contents('php://input')) ? 'accepted' : 'refused';
