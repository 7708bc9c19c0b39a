<?php

declare(strict_types=1);

namespace App\Payment;

use App\Model\Order;

/** Plays a payment provider that is slow and often down. */
final class Gateway
{
    private const ROUND_TRIP_US = 15_000;

    public function charge(Order $order): string
    {
        usleep(self::ROUND_TRIP_US);
        if ($order->id % 3 === 0) {
            throw new GatewayUnavailable("No answer for order $order->id");
        }
        return bin2hex(random_bytes(8));
    }
}
