<?php

declare(strict_types=1);

namespace App\Inventory;

use App\Faults;
use App\Model\Product;

final class Forecast
{
    private const SOLD_PER_DAY = 3;
    private const SIMULATED_DAYS = 2_000_000;

    public function daysLeft(Product $product): int
    {
        $sold = Faults::has('cpu-regression') ? $this->simulateDemand($product->id) : self::SOLD_PER_DAY;
        return intdiv($product->stock, $sold);
    }

    private function simulateDemand(int $seed): int
    {
        for ($day = 0; $day < self::SIMULATED_DAYS; $day++) {
            $seed = ($seed * 1_103_515_245 + 12_345) % 2_147_483_647 % 1_000_003;
        }
        return 1 + $seed % (2 * self::SOLD_PER_DAY);
    }
}
