<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class Bestseller extends Model
{
    public const TABLE = 'bestsellers';
}
