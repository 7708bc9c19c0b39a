<?php

declare(strict_types=1);

namespace App\Recommendation;

use App\Model\Product;

final class Recommender
{
    /** @param list<Product> $catalog */
    public function __construct(private readonly Similarity $similarity, private readonly array $catalog)
    {
    }

    /** @return list<Product> */
    public function similarTo(Product $product, int $count): array
    {
        $scores = $this->scoreCatalog($product);
        uasort($scores, static fn (float $a, float $b): int => $b <=> $a);
        $best = array_slice(array_keys($scores), 0, $count);
        return array_map(fn (int $index): Product => $this->catalog[$index], $best);
    }

    /** @return array<int, float> by index in the catalog */
    private function scoreCatalog(Product $product): array
    {
        $scores = [];
        foreach ($this->catalog as $index => $candidate) {
            if ($candidate->id !== $product->id) {
                $scores[$index] = $this->similarity->between($product, $candidate);
            }
        }
        return $scores;
    }
}
