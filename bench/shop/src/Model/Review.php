<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class Review extends Model
{
    public const TABLE = 'reviews';
}
