<?php

declare(strict_types=1);

echo json_encode(opcache_reset());
