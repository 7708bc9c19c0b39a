<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class Order extends Model
{
    public const TABLE = 'orders';

    public function customer(): Customer
    {
        return Customer::find($this->customer_id);
    }

    /** @return list<OrderItem> */
    public function items(): array
    {
        return OrderItem::query()->where('order_id', $this->id)->get();
    }

    public function markPaid(): void
    {
        self::query()->where('id', $this->id)->update('status', 'paid');
    }
}
