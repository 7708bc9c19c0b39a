<?php

declare(strict_types=1);

namespace App\Payment;

use App\Model\Order;

final class Gateway
{
    private const ATTEMPTS = 2;
    private const BACKOFF_US = 15_000;

    public function charge(Order $order): string
    {
        for ($attempt = 1; ($receipt = $this->send($order)) === null; $attempt++) {
            if ($attempt === self::ATTEMPTS) {
                throw new GatewayUnavailable("No answer for order $order->id");
            }
            usleep(self::BACKOFF_US);
        }
        return $receipt;
    }

    private function send(Order $order): ?string
    {
        $curl = curl_init(getenv('PROVIDER_URL') . '/charges');
        curl_setopt_array($curl, [
            CURLOPT_POSTFIELDS => "order=$order->id",
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_FAILONERROR => true,
        ]);
        return curl_exec($curl) ?: null;
    }
}
