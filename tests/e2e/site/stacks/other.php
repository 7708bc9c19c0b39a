<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

// Keep first.php and other.php equal in shape, so that their functions get the same addresses.
function in_other(): void
{
    spin();
}

in_other();
