<?php

declare(strict_types=1);

namespace App\Accounting;

/** One request at a time may work on the books. */
final class Ledger
{
    public function locked(callable $work): void
    {
        $lock = fopen(getenv('SHOP_LEDGER'), 'r');
        flock($lock, LOCK_EX);
        try {
            $work();
        } finally {
            fclose($lock);
        }
    }
}
