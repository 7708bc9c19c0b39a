<?php

declare(strict_types=1);

namespace App\Model;

use Lattice\Database\Model;

final class Product extends Model
{
    public const TABLE = 'products';

    /** @return list<string> */
    public function features(): array
    {
        return [$this->category, ...explode(',', $this->tags)];
    }

    public function rating(): float
    {
        return Review::query()->where('product_id', $this->id)->average('stars');
    }

    public function salesRank(): int
    {
        return Bestseller::query()->where('product_id', $this->id)->get()[0]->place;
    }
}
