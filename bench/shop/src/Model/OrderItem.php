<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class OrderItem extends Model
{
    public const TABLE = 'order_items';

    public function product(): Product
    {
        return Product::find($this->product_id);
    }
}
