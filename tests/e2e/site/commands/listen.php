<?php

declare(strict_types=1);

while (fgets(STDIN) !== false) {
    continue;
}
