<?php

declare(strict_types=1);

// As many waits a second as a worker can have.
for ($i = 0; $i < 1000; $i++) {
    usleep(1);
}
