<?php

declare(strict_types=1);

namespace App\Payment;

final class GatewayUnavailable extends \RuntimeException
{
}
