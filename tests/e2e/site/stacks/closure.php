<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

array_map(fn (): int => spin(), [1]);
