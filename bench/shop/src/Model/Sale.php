<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class Sale extends Model
{
    public const TABLE = 'monthly_sales';
}
